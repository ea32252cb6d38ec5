// The tables follow the verdicts; the slow figures follow the tables.

import { watch } from "../lib/api.js";
import { config } from "../lib/config.js";
import { $, fill, h } from "../lib/dom.js";
import { reloadParts } from "../lib/redraw.js";

let drawing = Promise.resolve(), wanted = false, shown = null;

function drawFigures() {
  const holder = $("#figures");
  if (!holder || wanted) return;
  wanted = true;
  drawing = drawing.then(async () => {
    wanted = false;
    const reply = await fetch(holder.dataset.source).catch(() => null);
    if (!reply?.ok) return fill(holder, h("p.notice.bad", {}, "The figures could not be drawn; reload to try again."));
    const html = await reply.text();
    if (html !== shown) holder.innerHTML = shown = html; // the server's own template, escaped there
  });
}

drawFigures();
watch(config.revision, async (progress) => {
  await reloadParts("#live");
  if (!$("#figures") && $("#verdicts")) location.reload();
  if (!progress.preparing) drawFigures();
});
