// Scores one row as the Python model does. A cell is {value, blank}, with a value of null if it is
// missing. A test gives true, false, or null for undecided.
(() => {
  "use strict";

  const measured = (model, cells, column) =>
    model.columns[column].specialValues.includes(cells[column].value) ? null : cells[column].value;

  function test(model, cells, condition) {
    const { value, blank } = cells[condition.column];
    switch (condition.type) {
      case "missing":
        return (value === null) === (condition.missing ?? true);
      case "blank":
        return value === null ? blank || null : false;
      case "special":
        return value === null ? null : value === condition.value;
      case "one_of":
        return value === null ? null : condition.values.includes(value) !== !!condition.negated;
      default:
        if (measured(model, cells, condition.column) === null) return null;
        return value >= (condition.low ?? -Infinity) && value < (condition.high ?? Infinity);
    }
  }

  // Returns the term's truth, its points by class, and the columns that they are credited to.
  function apply(model, cells, term) {
    if (!term.conditions) {
      const value = measured(model, cells, term.columns[0]);
      if (value === null) return { truth: null, points: [], columns: [] };
      const steps = Math.floor((value - term.low) / term.step + model.stepTolerance);
      const points = term.start + term.per_step * Math.min(Math.max(steps, 0), term.n_steps);
      return { truth: true, points: [[term.label, points]], columns: term.columns };
    }
    const truths = term.conditions.map((condition) => test(model, cells, condition));
    if (truths.includes(false)) {
      const points = term.points.map((given) => [given.label, given.if_false]);
      return { truth: false, points, columns: [term.conditions[truths.indexOf(false)].column] };
    }
    if (truths.includes(null)) return { truth: null, points: [], columns: [] };
    const points = term.points.map((given) => [given.label, given.if_true]);
    return { truth: true, points, columns: term.columns };
  }

  const argmax = (numbers) => numbers.reduce((best, x, i) => (x > numbers[best] ? i : best), 0);
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

  function score(model, cells) {
    const outcomes = model.terms
      .filter((term) => term.if_missing === null || measured(model, cells, term.if_missing) === null)
      .map((term) => ({ term, ...apply(model, cells, term) }));
    const totals = [...model.intercept];
    for (const [label, points] of outcomes.flatMap((outcome) => outcome.points)) totals[label] += points;
    const scores = totals.map((total, label) => total + model.offsets[label]);
    const first = argmax(scores);
    const second = argmax(scores.map((x, label) => (label === first ? -Infinity : x)));
    const undecided = outcomes.filter((outcome) => outcome.truth === null).length;
    const scale = model.pointsToDoubleOdds + model.undecidedStep * undecided;
    const odds = scores.map((x) => 2 ** ((x - scores[first]) / scale));
    const allOdds = sum(odds);
    const probabilities = odds.map((x) => x / allOdds);

    // Of two classes, the points shown are those of one less those of the other.
    const lead = totals[model.pointsFor] - totals[1 - model.pointsFor];
    const choice = model.ranges
      ? model.ranges.find(([highest]) => highest === null || lead <= highest)[1]
      : decide(model.costs, probabilities);
    const shown = model.pointsFor ?? (choice < 0 ? first : choice);
    const sign = (label) => (label === shown ? 1 : model.pointsFor === null ? 0 : -1);
    return {
      probabilities,
      choice,
      shown,
      total: sum(totals.map((total, label) => sign(label) * total)),
      byColumn: contributions(cells, outcomes, sign),
      worthGetting: worthGetting(model, cells, outcomes, first, second),
    };
  }

  // The class of least expected cost, or -1 for none.
  function decide(costs, probabilities) {
    if (!costs) return argmax(probabilities);
    const savings = probabilities.map((_, choice) =>
      -sum(probabilities.map((p, actual) => p * costs.matrix[actual][choice])));
    const best = argmax(savings);
    return -savings[best] > (costs.reject ?? Infinity) ? -1 : best;
  }

  function contributions(cells, outcomes, sign) {
    const byColumn = cells.map(() => 0);
    for (const { points, columns } of outcomes) {
      const net = sum(points.map(([label, given]) => sign(label) * given));
      columns.forEach((column, i) => {
        byColumn[column] += Math.sign(net) * Math.ceil((Math.abs(net) - i) / columns.length);
      });
    }
    return byColumn;
  }

  function worthGetting(model, cells, outcomes, first, second) {
    const stakes = cells.map(() => 0);
    for (const { term } of outcomes.filter(({ term, truth }) => term.has_points && truth !== false)) {
      const awaited = term.columns.filter((column) => cells[column].value === null);
      const stake = Math.abs((term.spreads[first] ?? 0) - (term.spreads[second] ?? 0));
      for (const column of awaited) stakes[column] += (stake + model.leastStake) / awaited.length;
    }
    const best = argmax(stakes.map((stake) => Math.round(stake * 1e9)));
    return stakes[best] ? model.columns[best].name : null;
  }

  function percent(p) {
    const tail = Math.min(p, 1 - p);
    if (tail < 0.00005) return p < 0.5 ? "<0.01%" : ">99.99%";
    return `${(100 * p).toFixed(tail >= 0.0195 ? 0 : tail >= 0.001 ? 1 : 2)}%`;
  }

  function runnersUp(model, { probabilities, shown }) {
    const labels = [...probabilities.keys()].filter((label) => label !== shown);
    labels.sort((a, b) => probabilities[b] - probabilities[a]);
    const text = (label) => `${model.classes[label]} ${percent(probabilities[label])}`;
    return `Next: ${labels.slice(0, 3).map(text).join(", ")}`;
  }

  function read(model, field) {
    const input = field.querySelector(".value");
    const absent = field.querySelector(".absent input")?.checked ?? false;
    input.disabled = absent;
    const value = absent || input.value === "" ? null : Number(input.value);
    const isCode = model.columns[field.dataset.position].missingCodes.includes(value);
    return { value: isCode ? null : value, blank: !absent };
  }

  // A number in another unit, or with a digit too many, would otherwise pass for an extreme one.
  function cautions(model, cells) {
    return model.columns.flatMap(({ name, range }, column) => {
      const value = measured(model, cells, column);
      if (value === null || !range || (value >= range[0] && value <= range[1])) return [];
      return [`Check ${name}: in training it ran from ${range[0]} to ${range[1]}.`];
    });
  }

  function update(form, model, fields) {
    const cells = fields.map((field) => read(model, field));
    const result = score(model, cells);
    const { total, probability, prediction, others, advice, caution } = form.elements;
    caution.textContent = cautions(model, cells).join(" ");
    total.textContent = result.total;
    probability.textContent = percent(result.probabilities[result.shown]);
    probability.dataset.probabilities = JSON.stringify(result.probabilities);
    prediction.textContent = model.classes[result.choice] ?? "no class";
    others.textContent = model.pointsFor === null ? runnersUp(model, result) : "";
    advice.textContent = result.worthGetting ? `Most worth getting: ${result.worthGetting}` : "";
    fields.forEach((field, column) => {
      const points = result.byColumn[column];
      const output = field.querySelector(".points");
      output.textContent = points > 0 ? `+${points}` : points || "";
      output.className = `points ${points > 0 ? "up" : "down"}`;
    });
    // A mistyped number must not pass for an unknown one.
    const mistyped = fields.findIndex((field) => field.querySelector(".value:invalid"));
    if (mistyped >= 0) {
      total.textContent = probability.textContent = prediction.textContent = "?";
      others.textContent = "";
      advice.textContent = `${model.columns[mistyped].name} is not a number.`;
    }
  }

  for (const form of document.querySelectorAll(".sturdy-scorecard .calculator[hidden]")) {
    const model = JSON.parse(form.dataset.model);
    const fields = [...form.querySelectorAll(".field")];
    fields.sort((a, b) => a.dataset.position - b.dataset.position);
    const refresh = () => update(form, model, fields);
    form.addEventListener("input", refresh);
    form.addEventListener("change", refresh);
    form.addEventListener("reset", () => setTimeout(refresh)); // the fields clear after the event
    form.addEventListener("submit", (event) => event.preventDefault());
    refresh();
    form.hidden = false;
  }
})();
