const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rowsOf = (table) => all("tbody tr", table);
const isBlank = (text) => ["", "–"].includes(text.trim());
const nameOf = (cell) => cell.dataset.heading.toLowerCase().replace(/\W+/g, "_");
// Also of "1,200", "3*" and "92.1 ± 0.4".
const number = (text) => Number(text.replaceAll(",", "").replace(/\*$| .*/, "") || NaN);

// Points: what is under the pointer or has the focus is described, covered points too.
const hover = document.getElementById("hover");
function describe(elements, x, y) {
  const texts = elements.map((each) => (each.matches(".point") ? each.ariaLabel : each.dataset.hover)).filter(Boolean);
  const more = texts.length > 3 ? [`and ${texts.length - 3} more here; the arrow keys reach each`] : [];
  hover.hidden = !texts.length;
  hover.textContent = [...texts.slice(0, 3), ...more].join("\n\n");
  hover.style.left = "0";
  hover.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - hover.offsetWidth - 20))}px`;
  hover.style.top = `${y + 14 + hover.offsetHeight < innerHeight ? y + 14 : y - 14 - hover.offsetHeight}px`;
}
function describeFocus() {
  const { right, bottom } = document.activeElement.getBoundingClientRect();
  describe([document.activeElement], right, bottom);
}
addEventListener("mousemove", ({ x, y }) => describe(document.elementsFromPoint(x, y), x, y));
for (const type of ["focusin", "focusout", "scroll"]) addEventListener(type, describeFocus);

// A plot is one stop for Tab. Left and right go through its points, up and down through its panels.
for (const figure of all("figure")) {
  const points = all(".area .point", figure), firsts = all(".area .point:first-of-type", figure);
  points.forEach((point, index) => {
    point.tabIndex = index ? -1 : 0;
    point.onkeydown = (event) => {
      const panel = firsts.indexOf(point.parentNode.querySelector(".point"));
      const next = { ArrowLeft: points[index - 1], ArrowRight: points[index + 1], ArrowUp: firsts[panel - 1], ArrowDown: firsts[panel + 1] }[event.key];
      next?.focus();
      return !next;
    };
  });
}

function sortBy(heading) {
  const table = heading.closest("table"), sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  // The digits in an id are no number. In other text they are, so that "grade 2" comes before "grade 10".
  const numeric = heading.textContent !== "id", { compare } = new Intl.Collator("en", { numeric });
  const keyed = rowsOf(table).map((row) => {
    const cell = row.cells[heading.cellIndex], text = cell.textContent, link = cell.querySelector('a[href^="#"]');
    // A citation sorts by where its passage stands, since no rule orders "(ix)", "(j)" and "Annex A".
    const value = link ? document.querySelector(link.hash)?.offsetTop : numeric ? number(text) : NaN;
    return { row, text, value, tier: isNaN(value) + isBlank(text) };
  });
  keyed.sort((a, b) => a.tier - b.tier || sign * (a.value - b.value || compare(a.text, b.text)));
  table.tBodies[0].append(...keyed.map(({ row }) => row));
}

// A term is a word that the row holds, or a condition on the first column that has the name in its heading.
function matches(row, term) {
  const cells = [...row.cells], [, name, relation, wanted] = term.match(/^(\w+)([<>]=?|=)(.+)$/) ?? [];
  const cell = name && (cells.find((each) => nameOf(each) === name) ?? cells.find((each) => nameOf(each).includes(name)));
  if (!cell) return cells.some((each) => each.textContent.toLowerCase().includes(term));
  const text = cell.textContent.toLowerCase();
  return relation.includes(text === wanted ? "=" : { "-1": "<", 0: "=", 1: ">" }[Math.sign(number(text) - number(wanted))]);
}

function addFilter(table) {
  const box = document.createElement("div");
  box.className = "filter soft";
  box.innerHTML = '<input type="search" aria-label="Filter the rows"><output></output>';
  const [input, count] = box.children, rows = rowsOf(table), example = all("td.number:not(.blank)", rows[0]).at(-1);
  const points = all(`.point[href^="#${table.id}-"]`);
  input.placeholder = "Filter by words" + (example ? `, or as in ${nameOf(example)}>=${example.textContent.split(" ")[0]}` : "");
  input.oninput = () => {
    const terms = input.value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").match(/\S+/g) ?? [];
    for (const row of rows) row.hidden = !terms.every((term) => matches(row, term));
    for (const point of points) point.classList.toggle("filtered", !!document.querySelector(point.hash)?.hidden);
    count.value = terms.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows match “${input.value}”` : "";
  };
  addEventListener("click", ({ target }) => {
    if (!target.matches(".point.filtered")) return;
    input.value = "";
    input.oninput();
  });
  (table.closest(".scroll") ?? table).before(box);
}

for (const table of all("table")) {
  const headings = all("thead th", table);
  for (const cell of all("td", table)) {
    cell.dataset.heading = headings[cell.cellIndex]?.textContent ?? "";
    if (cell.textContent.length > 30) cell.style.setProperty("--prose", `${Math.min(28, 1.3 * cell.textContent.length ** 0.5)}em`);
    cell.classList.toggle("blank", isBlank(cell.textContent));
  }
  if (!table.matches(".sortable")) continue;
  for (const heading of headings) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.onclick = () => sortBy(heading);
  }
  if (rowsOf(table).length > 3) addFilter(table);
}

// A table whose narrowest layout is too wide gets smaller type. If that is not enough, it scrolls or is stacked.
const PAPER = 900; // A sheet's width, in proportion to the smaller type of printed tables.
function fit(room, { mayScroll = false, mostShrunk }) {
  for (const table of all("table")) {
    table.classList.remove("stacked");
    table.style.cssText = "width: min-content; font-size: 13.5px";
    const shrink = Math.min(1, room / table.offsetWidth);
    table.style.cssText = `--shrink: ${Math.max(shrink, mostShrunk)}`;
    table.classList.toggle("stacked", shrink < mostShrunk && !(mayScroll && table.closest(".scroll")));
  }
}
function fitScreen() {
  if (matchMedia("print").matches) return;
  const room = document.querySelector("h1").offsetWidth;
  fit(room - 20, { mayScroll: innerWidth > 700, mostShrunk: 0.85 }); // Less a scroll bar, or what type rounds up.
}
for (const type of ["resize", "toggle", "afterprint"]) addEventListener(type, fitScreen, true);
fitScreen();

addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  for (const each of closed) each.open = true;
  fit(PAPER, { mostShrunk: 0.75 });
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
