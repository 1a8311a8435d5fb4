// A replayed trace beside its recording.

function recordedTime(kernels) {
  return kernels.recorded_time_us || undefined;
}

function replayColumns(title) {
  return [
    column(title, operatorName),
    keyColumn("kernels", "Kernels"),
    column("Recorded", recordedTime, "us"),
    keyColumn("time_us", "Predicted"),
    column("Ratio", (row) => recordedTime(row) && row.time_us / row.recorded_time_us),
    keyColumn("treatment", "Treatment"),
    keyColumn("limit"),
  ];
}

function familiesChart(families, recordedOn) {
  const barsOf = (key, shift) => families.map((family, row) => ({
    x: family[key],
    y: row + shift,
    tip: () => [family.name, figureLine(family, key), countText(family.kernels, "kernel")],
  }));
  const recorded = families.some(recordedTime) ? barsOf("recorded_time_us", -0.17) : [];
  return {
    datasets: [
      bars(joined(["recorded", recordedOn], " on "), "grey", recorded),
      bars("predicted", "blue", barsOf("time_us", recorded.length > 0 ? 0.17 : 0)),
    ],
    x: linearAxis("Sum of kernel times", "us", families.map((f) => [f.time_us, recordedTime(f)])),
    y: rowAxis(families.map(({ name }) => name)),
  };
}

function addRecordedAgainstSimulated({ operators = [] }) {
  addCard("recorded", "Simulated against recorded", "half", (card) => {
    const simulated = operators.filter((row) => row.recorded_time_us > 0 && row.model_time_us > 0);
    if (simulated.length === 0) return;
    const points = simulated.map((row) => ({
      x: row.recorded_time_us / row.kernels,
      y: row.model_time_us / row.kernels,
      tip: () => [
        operatorName(row),
        countText(row.kernels, "kernel"),
        ...agreementLines(
          row.recorded_time_us / row.kernels, row.model_time_us / row.kernels, "us"),
      ],
    }));
    card.add(note("The model's own time on the recording device, for each shape's mean kernel."));
    addChart(card, 340,
      () => parityChart([dots("operators", "blue", points)], "us", "Recorded", "Simulated"));
    card.add(foldedTable([
      column("Operator", operatorName),
      keyColumn("kernels", "Kernels"),
      column("Recorded", recordedTime, "us"),
      column("Simulated", (row) => row.model_time_us, "us"),
      column("Ratio", (row) => row.model_time_us / row.recorded_time_us),
    ], simulated));
  });
}

function addReplayCards(result) {
  if (!isNumber(result.span_us)) return;
  const { families = [], operators = [], ranks = [], scenario } = result;
  addRecordedAgainstSimulated(result);
  addCard("families", "Kernels by family", "half", (card) => {
    if (families.length === 0) return;
    addChart(card, rowsHeight(families.length, 46),
      () => familiesChart(families, scenario.recorded_on));
    card.add(foldedTable(replayColumns("Family"), families));
  });
  addCard("operators", "Operators", "", (card) => card.add(
    (operators.length > MOST_PARTS ? foldedTable : table)(replayColumns("Operator"), operators)));
  addCard("ranks", "Ranks", "half", (card) => card.add(ranks.length > 1 && table([
    keyColumn("rank", "Rank"),
    keyColumn("kernel_count"),
    column("Recorded", recordedTime, "us"),
    keyColumn("time_us", "Predicted"),
    keyColumn("span_us"),
  ], ranks)));
}
