// The pages of `validate` and `calibrate`: predictions against measurements.

const GUIDE_ERROR = 0.2;

function agreementLines(measured, predicted, unit) {
  const error = signedText(predicted / measured - 1, "share");
  return [
    `Measured: ${quantityText(measured, unit)}`,
    `Predicted: ${quantityText(predicted, unit)} (${error})`,
  ];
}

function agreementGuides(endsAt) {
  const dashed = { borderDash: [4, 4], borderWidth: 0.75 };
  return [
    guide("", endsAt(1)),
    guide(`±${100 * GUIDE_ERROR}%`, endsAt(1 + GUIDE_ERROR), dashed),
    guide("", endsAt(1 - GUIDE_ERROR), dashed),
  ];
}

// Both axes have the same range, so that agreement is the diagonal.
function parityChart(datasets, unit, xTitle = "Measured", yTitle = "Predicted") {
  const values = datasets.flatMap(({ data }) => data.map(({ x, y }) => [x, y]));
  const range = widened(extent(values), 1.5);
  return {
    datasets: [...datasets, ...agreementGuides((ratio) => range.map((x) => [x, ratio * x]))],
    x: logarithmicAxis(xTitle, unit, range),
    y: logarithmicAxis(yTitle, unit, range),
  };
}

// Over several decades the diagonal hides errors that this chart shows.
function ratioChart(absolute, unit) {
  const divided = (point) => (
    { ...point, y: point.y / point.x, yRange: point.yRange?.map((end) => end / point.x) });
  const datasets = absolute.map((dataset) => ({ ...dataset, data: dataset.data.map(divided) }));
  const points = datasets.flatMap(({ data }) => data);
  const range = widened(extent(points.map(({ x }) => x)), 1.5);
  const ratios = extent([1 - GUIDE_ERROR, 1 + GUIDE_ERROR, ...points.map(({ y }) => y)]);
  return {
    datasets: [...datasets, ...agreementGuides((ratio) => range.map((x) => [x, ratio]))],
    x: logarithmicAxis("Measured", unit, range),
    y: logarithmicAxis("Predicted / measured", "", widened(ratios, 1.15)),
  };
}

function measuredPoint(row, predicted = row.predicted) {
  const unit = unitOf(row.unit);
  return {
    x: row.measured,
    y: predicted,
    tip: () => [
      row.group,
      row.conditions,
      ...agreementLines(row.measured, predicted, unit),
      isNumber(row.low) && `80%: ${rangeText(row.low, row.high, unit)}`,
      row.place,
    ],
  };
}

// One colour per group or, if there are too many groups, per device.
function validationDatasets(rows) {
  const series = [(row) => row.group, (row) => row.group.split(" ")[0], () => "rows"]
    .map((keyOf) => groupsOf(rows, keyOf)).find(({ length }) => length <= SERIES_COLORS.length);
  const showsIntervals = rows.length <= MOST_INTERVALS;
  const pointOf = (row) => ({
    ...measuredPoint(row),
    yRange: showsIntervals && isNumber(row.low) ? [row.low, row.high] : undefined,
  });
  const size = rows.length > 150 ? { pointRadius: 2.5, borderWidth: 0 } : { pointRadius: 3.5 };
  return series.map(
    ([name, alike], at) => dots(shortened(name, 40), seriesColor(at), alike.map(pointOf), size));
}

function calibrationDatasets(rows) {
  const after = (leftOut) => (
    rows.filter((row) => Boolean(row.left_out) === leftOut).map((row) => measuredPoint(row)));
  const before = rows.filter((row) => row.before > 0).map(
    (row) => measuredPoint({ ...row, group: `${row.group}, before the fit` }, row.before));
  return [
    dots("fitted", "blue", after(false)),
    dots("left out", "orange", after(true), { order: -1 }),
    { ...crosses("before the fit", "grey", before), order: 1 },
  ];
}

function addParityCard(key, rows, datasetsOf, sampleNote) {
  const title = `${labelOf(key)}: predicted against measured`;
  addCard(`parity-${key}`, title, "half", (card) => {
    const unit = unitOf(key);
    const groups = groupsOf(rows, ({ group }) => group);
    const shown = menu("Rows", groups.length > 1 ? [["all", rows], ...groups] : groups);
    const view = menu("Show", [["values", parityChart], ["ratios", ratioChart]]);
    card.add(note(sampleNote));
    addChart(card, 420, () => view.get()(datasetsOf(shown.get()), unit), [shown, view]);
    card.add(foldedTable([
      keyColumn("place", "Place"),
      keyColumn("group", "Group"),
      keyColumn("conditions", "Conditions"),
      column("Measured", (row) => row.measured, unit),
      column("Before", (row) => row.before, unit),
      column("Predicted", (row) => row.predicted, unit),
      { ...keyColumn("low", "80% interval"), text: (row) => rangeText(row.low, row.high, unit) },
      signedColumn("Error", (row) => row.predicted / row.measured - 1, "share"),
      keyColumn("left_out", "Left out"),
    ], rows));
  });
}

function addParityCards({ points = [], total_points: total }, datasetsOf) {
  const sampleNote = total > points.length &&
    `From a sample of ${numberText(points.length)} of the ${numberText(total)} values.`;
  const usable = points.filter((row) => row.measured > 0 && row.predicted > 0);
  for (const [key, rows] of groupsOf(usable, ({ unit }) => unit)) {
    addParityCard(key, rows, datasetsOf, sampleNote);
  }
}

function groupColumns() {
  return [keyColumn("device", "Device"), keyColumn("stack", "Stack"),
    keyColumn("subject", "Measured")];
}

function comparisonColumns(unitIn) {
  const figure = (title, key) => (
    { ...keyColumn(key, title), text: (row) => quantityText(row[key], unitIn(row)) });
  return [
    keyColumn("place", "Place"),
    keyColumn("device", "Device"),
    keyColumn("name", "Name"),
    keyColumn("conditions", "Conditions"),
    figure("Measured", "measured"),
    figure("Predicted", "predicted"),
    signedColumn("Error", (row) => row.error_percent, "%"),
    keyColumn("limit"),
  ];
}

function addReadingNotices({ notes, warnings }) {
  addNotices(() => [notices("warning", "Warning", warnings), notices("", "Note", notes)]);
}

function addFailures(failures = []) {
  addCard("failures", "Rows that could not be used", "", (card) => card.add(table(
    [keyColumn("first_place", "First at"), keyColumn("rows", "Rows"), keyColumn("error", "Why")],
    failures)));
}

function filesText(files = []) {
  return files.length > 0 && `Read ${listText(files, 7)}`;
}

function validationTiles({ rows, failed, error = {}, roofline = {}, coverage_percent: coverage }) {
  const errorTile = (label, key, text = quantityText) => tile(label, text(error[key], "%"),
    isNumber(roofline[key]) && `Roofline alone: ${text(roofline[key], "%")}`);
  return [
    errorTile("Mean error", "mean_percent"),
    errorTile("Median error", "median_percent"),
    errorTile("90% of errors within", "p90_percent"),
    errorTile("Bias", "bias_percent", signedText),
    tile("Inside the 80% interval", quantityText(coverage, "%")),
    rows > 0 && tile("Values compared", valueText(rows), failed > 0 && `${failed} failed`),
  ];
}

function addExplanations({ diagnoses = [], rankings = [] }) {
  addCard("diagnoses", "The part of the time that the error goes with", "", (card) => card.add(
    table([
      ...groupColumns(),
      keyColumn("part", "Goes with"),
      column("Measured / predicted", (one) => one.factor),
      signedColumn("Added time", (one) => one.added_us, "us"),
      column("Mean error", (one) => one.mean_percent, "%"),
      column("Without it", (one) => one.remaining_percent, "%"),
    ], diagnoses)));
  addCard("rankings", "Choosing among one problem's configurations", "", (card) => card.add(
    table([
      ...groupColumns(),
      keyColumn("problems", "Problems"),
      keyColumn("rows", "Rows"),
      keyColumn("rank_correlation", "Rank correlation"),
      column("Best found", (one) => one.best_found_percent, "%"),
      column("Mean regret", (one) => one.mean_regret_percent, "%"),
      column("Worst regret", (one) => one.worst_regret_percent, "%"),
    ], rankings)));
}

function showValidation(report) {
  const { answer } = report;
  addHeader(report, "Predictions against measurements", filesText(answer.files));
  addHeadline(() => validationTiles(answer.overall ?? {}));
  addReadingNotices(answer);
  addParityCards(report, validationDatasets);
  addCard("groups", "Error of each group", "", (card) => card.add(table([
    ...groupColumns(),
    keyColumn("rows", "Rows"),
    column("Failed", (group) => group.failed || undefined),
    column("Mean", (group) => group.error?.mean_percent, "%"),
    column("Median", (group) => group.error?.median_percent, "%"),
    column("90%", (group) => group.error?.p90_percent, "%"),
    signedColumn("Bias", (group) => group.error?.bias_percent, "%"),
    keyColumn("coverage_percent", "In the interval"),
    column("Roofline's mean", (group) => group.roofline?.mean_percent, "%"),
  ], answer.groups ?? [])));
  addExplanations(answer);
  addCard("worst", "Worst rows", "", (card) => card.add(
    table(comparisonColumns((row) => unitOf(row.unit)), answer.worst ?? [])));
  const physicalColumns = comparisonColumns((row) => row.unit ?? "");
  addCard("microbenchmarks", "Microbenchmarks", "",
    (card) => card.add(table(physicalColumns, answer.microbenchmarks ?? [])));
  (answer.profiles ?? []).forEach((profile, at) => {
    addCard(`profile-${at}`, `Profiled launch at ${profile.place}`, "", (card) => card.add(
      note(profile.kernel), note(profile.tiling && `Simulated as ${profile.tiling}.`),
      table(physicalColumns, profile.counters ?? [])));
  });
  addFailures(answer.failures);
}

function fitTiles({ overall = {}, parameters = [], undetermined = [] }) {
  const errorTile = (label, part, key) => tile(label, quantityText(part?.after?.[key], "%"),
    `Before: ${quantityText(part?.before?.[key], "%")}`, countText(part?.rows ?? 0, "row"));
  return [
    errorTile("Mean error, left out", overall.left_out, "mean_percent"),
    errorTile("Median error, left out", overall.left_out, "median_percent"),
    errorTile("Mean error, fitted", overall.fitted, "mean_percent"),
    tile("Parameters fitted", valueText(parameters.length), `${undetermined.length} left alone`),
  ];
}

function addParameters({ parameters = [], undetermined = [] }) {
  const figure = (title, key, digits) => (
    { ...keyColumn(key, title), text: (row) => quantityText(row[key], row.unit ?? "", digits) });
  addCard("parameters", "Parameters", "", (card) => card.add(
    table([
      keyColumn("name", "Parameter"),
      figure("Start", "start"),
      figure("Fitted", "value"),
      figure("Standard deviation", "uncertainty", 2),
      column("Remark", (parameter) => (parameter.at_bound ? "at its bound" : "")),
    ], parameters),
    undetermined.length > 0 &&
      note(`Left alone: ${undetermined.join(", ")}.`)));
}

function showCalibration(report) {
  const { answer } = report;
  const errorColumns = (title, part) => [
    column(title, (group) => group[part]?.rows),
    column("Mean before", (group) => group[part]?.before?.mean_percent, "%"),
    column("Mean after", (group) => group[part]?.after?.mean_percent, "%"),
  ];
  addHeader(report, "A fit to measurements", filesText(answer.files));
  addHeadline(() => fitTiles(answer));
  addNotices(() => [notices("", "Found", answer.findings)]);
  addReadingNotices(answer);
  addParityCards(report, calibrationDatasets);
  addCard("groups", "Error of each group", "", (card) => card.add(table([
    ...groupColumns(),
    ...errorColumns("Rows left out", "left_out"),
    ...errorColumns("Rows fitted", "fitted"),
  ], answer.groups ?? [])));
  addParameters(answer);
  addFailures(answer.failures);
  const written = joined([answer.device_file, answer.calibration_file], " and ");
  addCard("use", "Using the fit", "", (card) => card.add(
    note(written && `Written to ${written}.`), commandLine(answer.command)));
}
