"""Print the paper's Table IV for every method, trained and tested on BioID's two parts.

python benchmarks/table_iv.py [DATA] [--preset paper|default] [--out FOLDER]
"""

import argparse
from pathlib import Path

import landmark_studio as studio
from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.protocol import settings_for_methods
from landmark_studio.analysis.evaluation.report import as_html, as_json
from landmark_studio.analysis.reports.tables import Table, cell_text

POINTS = {"paper": "paper-4", "default": "17 points"}  # that each preset is measured on


def markdown(table: Table) -> str:
    rule = ["---", *["---:"] * (len(table.header) - 1)]
    rows = [table.header, rule]
    for row in table.rows:
        rows.append([cell_text(cell) for cell in row])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--preset", choices=POINTS, help="only this half of the table")
    parser.add_argument("--out", type=Path, help="a folder for the full reports")
    arguments = parser.parse_args()
    bioid = arguments.data / "bioid"
    presets = [arguments.preset] if arguments.preset else list(POINTS)
    for preset in presets:
        settings = settings_for_methods(studio.preset(preset), studio.METHODS)
        model = studio.train(bioid / "train", settings=settings, points=POINTS[preset])
        protocol = studio.Protocol(points=POINTS[preset])
        evaluation = studio.evaluate(bioid / "test", model, protocol=protocol)
        tables = [figures.method_table(evaluation), figures.pass_table(evaluation)]
        heading = f"## Preset {preset}, trained on {model.instances} faces"
        print(heading, *figures.captions(evaluation), *map(markdown, tables), "", sep="\n\n")
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
            (arguments.out / f"{preset}.html").write_bytes(as_html(evaluation))
            (arguments.out / f"{preset}.json").write_bytes(as_json(evaluation))


if __name__ == "__main__":
    main()
