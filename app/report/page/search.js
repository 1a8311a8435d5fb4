// The page of a search: its best answers, and the first of them in detail.

const SERVING_LAYOUT = ["gpus", "replicas", "tp", "pp", "attention_dp", "ep", "prefill_replicas",
  "prefill_tp", "prefill_pp", "prefill_attention_dp", "prefill_ep", "draft_tokens"];
const SEARCH_KINDS = {
  train: {
    layout: ["gpus", "tp", "pp", "vpp", "cp", "ep", "dp", "micro_batch", "zero", "zero_group",
      "recompute", "schedule"],
    figures: ["step_time_s", "mfu", "days_to_train", "peak_memory_gib"],
  },
  infer: {
    layout: [...SERVING_LAYOUT, "concurrency"],
    figures: ["output_tokens_per_s_per_gpu", "user_tokens_per_s", "ttft_ms",
      "usd_per_million_tokens"],
  },
  serve: {
    layout: [...SERVING_LAYOUT, "max_batched_tokens"],
    figures: ["usd_per_million_tokens", "ttft_p99_ms", "tpot_p99_ms", "latency_ms"],
  },
};

// A result's rank, and the settings in which the best results differ.
function layoutText(result, best, keys) {
  const differs = (key) => best.some((other) => other.scenario[key] !== best[0].scenario[key]);
  const shown = keys.filter((key) => differs(key) && isKnown(result.scenario[key]));
  const settings = shown.map((key) => `${key} ${result.scenario[key]}`);
  return joined([`#${result.rank}`, settings.join(", ")], " ");
}

function answerTip(result, best, kind) {
  const figures = kind.figures.map((key) => figureLine(result, key));
  return [layoutText(result, best, kind.layout), ...figures];
}

function frontierChart(best, kind) {
  const [yKey, xKey] = kind.figures;
  const points = best.filter((result) => isNumber(result[xKey])).map((result) => ({
    x: result[xKey],
    y: result[yKey],
    label: `#${result.rank}`,
    tip: () => answerTip(result, best, kind),
  }));
  return {
    datasets: [line("", "blue", points.sort((a, b) => a.x - b.x))],
    x: figureAxis(xKey, points, "x"),
    y: figureAxis(yKey, points, "y"),
  };
}

function rankingChart(best, kind, key) {
  const points = best.map((result, y) => ({
    x: result[key], y, xRange: intervalOf(result, key), tip: () => answerTip(result, best, kind),
  }));
  const values = points.flatMap(({ x, xRange = [] }) => [x, ...xRange]);
  return {
    datasets: [bars("", "blue", points)],
    x: linearAxis(labelOf(key), unitOf(key), values, { min: 0, suggestedMax: extent(values)[1] }),
    y: rowAxis(best.map((result) => layoutText(result, best, kind.layout))),
  };
}

function addAnswers(best, command) {
  const kind = SEARCH_KINDS[command];
  const isFrontier = command === "infer" && best.some((each) => each.user_tokens_per_s > 0);
  addCard("best", isFrontier ? "The frontier" : "The best answers", "", (card) => {
    const keys = kind.figures.filter((key) => best.every((result) => isNumber(result[key])));
    if (isFrontier) {
      card.add(note("No other deployment gives more to both each GPU and each user."));
      addChart(card, 340, () => frontierChart(best, kind));
    } else if (keys.length > 0) {
      const figure = menu("Show", keys.map((key) => [labelOf(key), key]));
      addChart(card, rowsHeight(best.length, 26) - 30,
        () => rankingChart(best, kind, figure.get()), [figure]);
    }
    card.add(table([
      keyColumn("rank", "#"),
      ...kind.layout.map((key) => column(key, (result) => result.scenario[key])),
      ...kind.figures.flatMap((key, at) => [keyColumn(key), at === 0 && intervalColumn(key)]),
    ].filter(Boolean), best));
  });
  addCard("commands", "The command for each", "", (card) => card.add(best.map(
    (result) => element("div", "ranked", `#${result.rank}`, commandLine(result.command_line)))));
  const launched = best.filter((result) => result.launcher);
  if (launched.length === 0) return;
  addCard("launchers", "Starting each in its stack", "", (card) => card.add(launched.map(
    (result) => element("div", "ranked", `#${result.rank}`, element("pre", "command script", result.launcher)))));
}

function showSearch(report) {
  const { scenario = {}, evaluated = 0, too_large: tooLarge = 0, ...search } = report.answer;
  const best = (search.best ?? []).map((result, at) => ({ ...result, rank: at + 1 }));
  const [first] = best;
  addHeader(report, scenarioTitle(scenario), joined([
    methodText(scenario),
    `${countText(evaluated, "candidate")} timed, ${numberText(tooLarge)} too large`,
    first && "the figures below are of answer #1",
  ], " · "));
  addHeadline(() => (first ? resultTiles(first) : []));
  const warnings = new Set([search, ...best].flatMap((each) => each.warnings ?? []));
  addNotices(() => [
    notices("bad", "No answer", search.advice),
    notices("warning", "Warning", [...warnings]),
  ]);
  if (first) {
    addAnswers(best, scenario.command);
    addBreakdown("breakdown", "Where the time of #1 goes",
      `The parts of ${BREAKDOWN_TOTALS[scenario.command]}.`, first.breakdown);
    addMemory(first, "Memory of #1");
    addChanges(first.changes);
  }
  addScenario(scenario, "What every candidate has in common");
}
