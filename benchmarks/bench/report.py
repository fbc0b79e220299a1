"""The results as JSON, and the tables and the chart that are made from them."""

import re
from html import escape
from pathlib import Path

from pydantic import BaseModel

from bench import bill
from bench.figures import Figure

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "benchmarks/results.json"
PAGES = (ROOT / "docs/performance.md", ROOT / "README.md")
CHART = ROOT / "docs/performance.svg"
# The README's line for the first figure of each of these parts.
HEADLINES = {
    "vpc": "A VPC of 21 objects is planned, approved and applied in {measured}. By hand it takes {baseline}.",
    "pet": "A single `random_pet` takes {measured}. A bare `tofu init && tofu apply` takes {baseline}.",
    "blueprint": "Four wired AWS parts are forecast and built in {measured}. By hand they take {baseline}.",
    "cold-start": "The API's cold start takes {measured}. A minimal Powertools function takes {baseline}.",
    "up": "`groundplan up` starts in {measured} with 1,000 resources.",
}


class Part(BaseModel):
    date: str
    machine: str
    seconds: int
    figures: list[Figure]


class Results(BaseModel):
    parts: dict[str, Part] = {}
    usage: dict[str, dict[str, float]] = {}

    @property
    def figures(self) -> list[Figure]:
        return [figure for part in self.parts.values() for figure in part.figures]


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def table(figures: list[Figure]) -> str:
    rows = [["measure", "measured", "baseline", "ratio", "target", "met"]]
    for each in figures:
        compared = ["", "", _amount(each.target, each.unit)]
        if each.baseline:
            baseline = f"{_amount(each.baseline, each.unit)}: {each.against}"
            compared = [baseline, f"{each.result:.2f}×", f"{each.target:g}×"]
        measure = f"{each.measure}. {each.note}" if each.note else each.measure
        rows.append([measure, _amount(each.measured, each.unit), *compared, "yes" if each.met else "**no**"])
    return _table(rows)


def headlines(results: Results) -> str:
    lines = []
    for name, sentence in HEADLINES.items():
        if name in results.parts:
            figure = results.parts[name].figures[0]
            measured = _amount(figure.measured, figure.unit)
            baseline = _amount(figure.baseline, figure.unit) if figure.baseline else ""
            lines.append("- " + sentence.format(measured=measured, baseline=baseline))
    return "\n".join(lines)


def text(results: Results) -> str:
    costs = [bill.bill(results.usage), bill.quotas(results.usage)] if results.usage else []
    return "\n\n".join([table(results.figures), *map(_table, costs)])


def chart(figures: list[Figure]) -> str:
    """Each bar is a result as a share of its target, so the line is every target."""
    left, target, longest, step = 560, 140, 2, 24
    height = step * len(figures) + 44
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1060 {height}" font-family="sans-serif" '
        'font-size="13" role="img"><title>Each result as a share of its target</title>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<path d="M{left + target} 24V{height - 8}" stroke="#888" stroke-dasharray="4 3"/>',
        f'<text x="{left + target}" y="17" text-anchor="middle">target</text>',
    ]
    for number, each in enumerate(figures):
        top, width = 30 + number * step, round(target * min(each.result / each.target, longest))
        result = f"{each.result:.2f}×" if each.baseline else _amount(each.measured, each.unit)
        result += f" of {each.target:g}" + ("" if each.met else ", missed")
        result += "; bar cut" if each.result > longest * each.target else ""
        label, colour = escape(each.measure.replace("`", "")), "#2a7ab0" if each.met else "#c8552b"
        shapes += [
            f'<text x="{left - 8}" y="{top + 13}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{top}" width="{width}" height="17" fill="{colour}"/>',
            f'<text x="{left + max(width, target) + 6}" y="{top + 13}">{result}</text>',
        ]
    return "\n".join([*shapes, "</svg>\n"])


def publish(results: Results) -> None:
    """Fills whatever lies between `<!-- bench:NAME -->` and `<!-- /bench -->` in the pages."""
    machines = dict.fromkeys(f"- {part.date}: {part.machine}" for part in results.parts.values())
    blocks = {
        "figures": table(results.figures),
        "headlines": headlines(results),
        "machine": "\n".join(machines),
    }
    if results.usage:
        blocks |= {"bill": _table(bill.bill(results.usage)), "quotas": _table(bill.quotas(results.usage))}
    marked = re.compile(r"(<!-- bench:(\w+) -->).*?(<!-- /bench -->)", re.DOTALL)
    for page in filter(Path.exists, PAGES):
        old = page.read_text()
        new = marked.sub(lambda found: f"{found[1]}\n\n{blocks.get(found[2], '')}\n\n{found[3]}", old)
        if new != old:
            page.write_text(new)
    CHART.write_text(chart(results.figures))
