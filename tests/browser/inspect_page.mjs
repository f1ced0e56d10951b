// Usage: node inspect_page.mjs CHROMIUM PAGE.html...
// Uses each page as a reader would, offline, and prints what it saw as a JSON list.
// With SCREENSHOTS=1 it also saves desktop.png, phone.png and print.pdf beside each page.
/* global document */
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const SCREENS = { desktop: { width: 1200, height: 900 }, phone: { width: 375, height: 750 } };
const [executablePath, ...paths] = process.argv.slice(2);

function measureLayout() {
  const charts = [...document.querySelectorAll("svg")].filter((svg) => svg.checkVisibility());
  const root = document.documentElement;
  return {
    overflow_px: root.scrollWidth - root.clientWidth,
    chart_scales: charts.map((svg) => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width),
  };
}

function readContent() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const ids = all("[id]").map((element) => element.id);
  return {
    sections: all("section").map((section) => section.id),
    cells: all("td").map((cell) => cell.textContent),
    chart_labels: all("svg text").map((label) => label.textContent.trim()),
    tags: [...new Set(all("body *").map((element) => element.localName))],
    scripts: all("script").length,
    repeated_ids: ids.length - new Set(ids).size,
  };
}

// Each column of the first table, after a click on its heading and then after Enter.
async function sortEachColumn(page) {
  const table = page.locator("table").first();
  const sorted = {};
  for (const [index, button] of (await table.locator("th button").all()).entries()) {
    const cells = table.locator(`td:nth-child(${index + 1})`);
    await button.click();
    const clicked = await cells.allTextContents();
    await button.press("Enter");
    sorted[await button.textContent()] = { clicked, entered: await cells.allTextContents() };
  }
  return sorted;
}

async function inspect(context, path) {
  const page = await context.newPage();
  const url = pathToFileURL(path).href;
  const seen = { errors: [], requests: [] };
  page.on("console", (message) => seen.errors.push(message.text()));
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("request", (request) => request.url() === url || seen.requests.push(request.url()));
  await page.goto(url);
  for (const [name, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size);
    seen[name] = await page.evaluate(measureLayout);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: join(dirname(path), `${name}.png`), fullPage: true });
    }
  }
  if (process.env.SCREENSHOTS) await page.pdf({ path: join(dirname(path), "print.pdf") });
  Object.assign(seen, await page.evaluate(readContent), { sorted: await sortEachColumn(page) });
  await page.close();
  return seen;
}

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
try {
  const context = await browser.newContext({ offline: true });
  const pages = [];
  for (const path of paths) pages.push(await inspect(context, path));
  console.log(JSON.stringify(pages));
} finally {
  await browser.close();
}
