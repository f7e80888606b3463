"use strict";
(() => {
  const machine = document.getElementById("machine");
  const board = JSON.parse(machine.dataset.board);
  const find = (selector) => machine.querySelector(selector);
  const names = Object.keys(board.ranges);
  const frame = find("#panel rect");
  const [left, top, width, height] = ["x", "y", "width", "height"].map((key) => Number(frame.getAttribute(key)));

  function padded(values, share) {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [low - share * (high - low), high + share * (high - low)];
  }
  const [xs, ys] = [padded(board.x, 0.2), padded(board.y, 0.3)];
  const across = (x) => left + (width * (x - xs[0])) / (xs[1] - xs[0]);
  const down = (y) => top + (height * (ys[1] - y)) / (ys[1] - ys[0]);
  const shown = (value) => value.toPrecision(4).replaceAll("-", "−");

  function place(element, attributes) {
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  }
  function add(parent, tag, attributes, text = "") {
    const element = place(document.createElementNS(frame.namespaceURI, tag), attributes);
    element.textContent = text;
    return find(parent).appendChild(element);
  }
  function ticks([low, high]) {
    const power = 10 ** Math.floor(Math.log10((high - low) / 6));
    const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= 6);
    const first = Math.ceil(low / step);
    const count = Math.floor(high / step) - first + 1;
    return Array.from({ length: count }, (_, index) => Number(((first + index) * step).toPrecision(6)));
  }

  add(".axes", "path", { d: `M${left} ${top}v${height}h${width}` });
  const label = (x, y, anchor, text) => add(".axes", "text", { x, y, "text-anchor": anchor }, `${text}`.replace("-", "−"));
  for (const x of ticks(xs)) label(across(x), top + height + 15, "middle", x);
  for (const y of ticks(ys)) label(left - 6, down(y) + 4, "end", y);
  label(left + width / 2, top + height + 33, "middle", board.names[0]);
  label(left, top - 6, "middle", board.names[1]);
  const residuals = board.x.map((x, row) => {
    add(".points", "circle", { cx: across(x), cy: down(board.y[row]), r: 4.5 });
    return add(".residuals", "line", { x1: across(x), x2: across(x), y1: down(board.y[row]) });
  });

  function update() {
    const now = Object.fromEntries(names.map((name) => [name, find(`#${name}`).valueAsNumber]));
    const line = (x) => now.intercept + now.slope * x;
    const corner = (x, side) => `${across(x)},${down(line(x) + side * now.sigma)}`;
    place(find(".fit"), { x1: across(xs[0]), y1: down(line(xs[0])), x2: across(xs[1]), y2: down(line(xs[1])) });
    place(find(".band"), { points: [corner(xs[0], 1), corner(xs[1], 1), corner(xs[1], -1), corner(xs[0], -1)].join(" ") });
    board.x.forEach((x, row) => place(residuals[row], { y2: down(line(x)) }));

    const count = board.x.length;
    const squares = board.x.reduce((sum, x, row) => sum + (board.y[row] - line(x)) ** 2, 0);
    const logLikelihood = (-count * Math.log(2 * Math.PI * now.sigma ** 2) - squares / now.sigma ** 2) / 2;
    for (const name of names) find(`#${name}-value`).value = shown(now[name]);
    find("#squared-loss").value = shown(squares / count);
    find("#product").value = Math.exp(logLikelihood) ? shown(Math.exp(logLikelihood)) : "0 (underflow)";
    find("#log-likelihood").value = shown(logLikelihood);
  }
  function moveTo(values) {
    for (const name of names) find(`#${name}`).value = values[name];
    update();
  }

  for (const [name, [min, max]] of Object.entries(board.ranges)) {
    place(find(`#${name}`), { min, max }).addEventListener("input", update);
  }
  for (const name of ["best", "start"]) find(`#${name}`).addEventListener("click", () => moveTo(board[name]));
  moveTo(board.start);
  // After Back, a browser may put the sliders where they were, and sends no input event.
  addEventListener("pageshow", update);
})();
