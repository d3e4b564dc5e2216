// The report's style sheet.
#pragma once

namespace stepmeter::cli {

constexpr const char* page_style = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --text: #1b2230; --soft: #5b6576; --line: #dfe3ea;
  --good: #047857; --bad: #c62828; --unsure: #a35a05 }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202b; --text: #e6eaf0; --soft: #9aa5b5; --line: #2c3544;
    --good: #34d399; --bad: #f87171; --unsure: #fbbf24 }
}
* { box-sizing: border-box }
body { margin: 0 auto; padding: 24px 16px; max-width: 1120px; background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
section { margin-bottom: 48px }
h1 { margin: 0 0 16px; font-size: 13px; letter-spacing: .06em; text-transform: uppercase; color: var(--soft) }
h2 { margin: 0; font-size: 20px }
.rate { margin: 0; font-size: 40px; font-weight: 650; line-height: 1.2 }
.rate small { font-size: 18px; font-weight: 400; color: var(--soft) }
.about, footer { margin: 0 0 16px; color: var(--soft) }
.verdict { font-size: 18px; margin: 0 0 6px }
.pass { color: var(--good) } .regression, .unusable { color: var(--bad) } .inconclusive { color: var(--unsure) }
.card, figure, details { margin: 0 0 12px; padding: 14px 16px; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; min-width: 0 }
.finding { border-left: 4px solid #f59e0b }
.pictures { display: grid; gap: 0 12px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)) }
figcaption, summary { font-weight: 600 }
figcaption { margin-bottom: 8px }
summary { cursor: pointer }
figure > svg { display: block; overflow: visible }
.legend { margin: 8px 0 0; font-size: 13px; color: var(--soft) }
.legend span { display: inline-block; margin-right: 12px }
.bar { margin: 8px 0 2px; font-size: 13px }
.table { display: inline-block; vertical-align: top; max-width: 100%; overflow-x: auto; margin-top: 8px }
.columns td { white-space: nowrap }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 20px 3px 0; text-align: left; vertical-align: top; overflow-wrap: normal }
th { color: var(--soft); font-weight: 500; white-space: pre }
th + td:last-child { overflow-wrap: anywhere }
@media (max-width: 480px) { table { font-size: 12px } th, td { padding-right: 8px } }
ul { margin: 8px 0 0; padding-left: 20px }
)";

}  // namespace stepmeter::cli
