"use strict";
// The page is whole without this. It adds sorting and searching to long tables, unfolds a link's target,
// and saves the text files that a browser would otherwise show.
(() => {
  const order = new Intl.Collator("en", { numeric: true });

  // A reader types a hyphen for a minus sign, and a space for any other.
  const plain = (text) => text.replaceAll("−", "-").replace(/\s+/g, " ").trim().toLowerCase();

  function keyOf(row, place) {
    const text = (row.cells[place].firstChild?.textContent ?? "").trim();
    const number = parseFloat(plain(text).replaceAll(",", "").replace("∞", "Infinity").replace(/^<.*/, "0"));
    return row.cells[place].classList.contains("text") ? text : number;
  }

  // Rows move within their term, and terms move whole. Rows without a number, such as a term's heading, stay first in it.
  function sort(table, place, sign) {
    const compare = (one, other) => sign * (typeof one === "string" ? order.compare(one, other) : one - other);
    const isHeading = (row) => [...row.cells].slice(1).every((cell) => !cell.textContent);
    const terms = [...table.tBodies].map((body) => {
      const rows = [...body.rows].map((row) => ({ row, key: isHeading(row) ? NaN : keyOf(row, place) }));
      const keyed = rows.filter(({ key }) => !Number.isNaN(key)).sort((one, other) => compare(one.key, other.key));
      body.append(...keyed.map(({ row }) => row));
      return { body, key: keyed[0]?.key };
    });
    const keyed = terms.filter(({ key }) => key !== undefined).sort((one, other) => compare(one.key, other.key));
    table.tHead.after(...keyed.map(({ body }) => body));
  }

  function addSorting(table) {
    const headings = [...table.tHead.rows[0].cells];
    headings.forEach((heading, place) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...heading.childNodes);
      heading.append(button);
      button.addEventListener("click", () => {
        const rises = heading.getAttribute("aria-sort") !== "ascending";
        for (const other of headings) other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
        sort(table, place, rises ? 1 : -1);
      });
    });
    table.classList.add("sortable");
  }

  function addSearch(box) {
    const rows = [...box.querySelectorAll("tbody tr")];
    const field = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search the names" });
    const [line, count] = [document.createElement("p"), document.createElement("output")];
    field.setAttribute("aria-label", "Search the names");
    field.addEventListener("input", search);
    line.className = "search";
    line.append(field, count);
    box.before(line);
    function search() {
      const wanted = plain(field.value);
      for (const row of rows) row.hidden = !plain(row.cells[0].textContent).includes(wanted);
      const shown = rows.filter((row) => !row.hidden).length;
      count.value = shown < rows.length ? `Only ${shown} of ${rows.length} rows are shown` : `${rows.length} rows`;
    }
    search();
  }

  function unfold(hash) {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    for (let around = target; around; around = around.parentElement) {
      if (around.tagName === "DETAILS") around.open = true;
    }
    return target;
  }

  function save(path, base64) {
    const href = `data:application/octet-stream;base64,${base64}`;
    Object.assign(document.createElement("a"), { href, download: path.split("/").pop() }).click();
  }

  for (const box of document.querySelectorAll(".long")) {
    addSorting(box.querySelector("table"));
    addSearch(box);
  }
  const downloads = new Map(Object.entries(JSON.parse(document.getElementById("downloads").textContent)));
  addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href") ?? "";
    // The browser scrolls, after it has noted the place that Back returns to.
    if (href.startsWith("#")) unfold(href);
    if (downloads.has(href)) {
      event.preventDefault();
      save(href, downloads.get(href));
    }
  });
  // After Back or a reload, the browser restores the reader's own place.
  const linked = unfold(location.hash);
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") linked?.scrollIntoView();
})();
