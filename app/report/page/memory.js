// What fills a GPU's memory, against what the run may use.

function capacityLines(result, rowCount) {
  const capacity = result.memory_capacity_gib;
  if (!isNumber(capacity)) return [];
  const ends = [[capacity, -0.5], [capacity, rowCount - 0.5]];
  const style = { borderColor: color("red"), borderDash: [5, 4], order: -1 };
  return [guide(`usable: ${quantityText(capacity, "GiB")}`, ends, style)];
}

// Each part starts where the one before it ends.
function stacked(parts = []) {
  let end = 0;
  return parts.filter((part) => part.size_gib > 0).map(
    (part) => ({ ...part, span: [end, (end += part.size_gib)] }));
}

function memoryChart(result, parts) {
  const partBars = parts.map((part, y) => (
    { x: part.span, y, tip: () => [part.name, figureText(part, "size_gib")] }));
  const peak = {
    x: result.peak_memory_gib,
    y: parts.length,
    xRange: intervalOf(result, "peak_memory_gib"),
    tip: () => [figureLine(result, "peak_memory_gib")],
  };
  return {
    datasets: [
      { ...bars("parts", "blue", partBars), minBarLength: 2 },
      bars("peak, with its 80% interval", "grey", [peak]),
      ...capacityLines(result, parts.length + 1),
    ],
    x: linearAxis("Memory", "GiB", [peak.x], { min: 0, suggestedMax: peak.xRange?.[1] }),
    y: rowAxis([...parts.map(({ name }) => name), "peak"]),
  };
}

function addMemory(result, title = "Memory") {
  addCard("memory", title, "half", (card) => {
    const parts = stacked([...(result.memory ?? []), ...(result.memory_overheads ?? [])]);
    if (parts.length === 0) return;
    card.add(note("On the fullest GPU, at its peak." +
      (result.memory_overheads ? " The peak counts tensors, and the parts beyond it must fit too." : "")));
    const height = Math.max(280, rowsHeight(parts.length + 1, 30));
    addChart(card, height, () => memoryChart(result, parts));
    card.add(foldedTable([keyColumn("name", "Part"), keyColumn("size_gib", "Size")], parts));
  });
}

function stagesChart(result, stages, thickness) {
  const pieces = stages.flatMap((stage) => stacked(stage.memory).map((part) => ({
    name: part.name,
    x: part.span,
    y: stage.index,
    tip: () => [
      `Stage ${stage.index}, ${countText(stage.layers, "layer")}`,
      `${part.name}: ${figureText(part, "size_gib")}`,
      figureLine(stage, "peak_memory_gib"),
    ],
  })));
  return {
    datasets: [
      ...groupsOf(pieces, ({ name }) => name).map(
        ([name, data], at) => bars(name, seriesColor(at), data, thickness)),
      ...capacityLines(result, stages.length),
    ],
    x: linearAxis("Memory", "GiB", [result.peak_memory_gib]),
    y: rowAxis(stages.map(({ index }) => `stage ${index}`)),
  };
}

function addStages(result) {
  addCard("stages", "Memory of each stage", "half", (card) => {
    const stages = (result.stages ?? []).map((stage, index) => ({ ...stage, index }));
    if (stages.length < 2) return;
    const rowHeight = Math.max(2, Math.min(22, 400 / stages.length));
    card.add(note("The table also has each stage's layers and busy time."));
    addChart(card, rowsHeight(stages.length, rowHeight) + 30,
      () => stagesChart(result, stages, 0.7 * rowHeight));
    card.add(foldedTable([
      keyColumn("index", "Stage"),
      keyColumn("layers", "Layers"),
      keyColumn("busy_s", "Busy"),
      keyColumn("critical_s", "On the critical path"),
      keyColumn("peak_memory_gib"),
    ], stages));
  });
}
