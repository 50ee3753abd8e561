import { query } from "./api.js";
import { chips, h, heading } from "./dom.js";

const PERIODS = [["1", "24 hours"], ["7", "7 days"], ["30", "30 days"]];

export function reportPage(view) {
  const frame = h("iframe.card.flush", { title: "The report", sandbox: "allow-same-origin allow-top-navigation-by-user-activation" });
  const download = h("a.button", { download: "quadwatch-report.html" }, "Download");
  const waiting = h("p.muted", "Writing the report…");
  const fit = () => frame.contentDocument?.body && (frame.style.height = `${frame.contentDocument.documentElement.offsetHeight + 2}px`);
  frame.onload = () => ((waiting.hidden = true), (frame.ariaBusy = false), fit());
  frame.update = async () => {
    download.href = `api/v1/report${query({ days: view.query.days ?? 7, format: "html" })}`;
    [waiting.hidden, frame.ariaBusy] = [false, true];
    if (frame.isConnected) frame.contentWindow.location.replace(download.href); // Back must not step through periods
    else frame.src = download.href;
  };
  frame.update();
  new ResizeObserver(fit).observe(frame);
  const periods = chips(PERIODS, view.query.days ?? "7", (days) => view.filter(frame, { days }));
  return [heading("Report", "One file that needs no gateway to be read.", periods, download), waiting, frame];
}
