"""Draws the output of peers.py: each entrant's share of the memory limit, case by case.

python3 bench/chart.py docs/peers-h200.csv docs/peers-h200.png
"""

import argparse
import csv

from matplotlib import pyplot

PEERS = {
    "torch": ("PyTorch", "s", "#d55e00"),
    "torch_compile": ("torch.compile", "^", "#e69f00"),
    "jax": ("JAX", "D", "#009e73"),
    "cupy": ("CuPy", "v", "#cc79a7"),
    "cudnn": ("cuDNN", "P", "#777777"),
}


def share(row: dict[str, str], entrant: str) -> float:
    try:
        return 100 * float(row["limit"]) / float(row[entrant])
    except (KeyError, ValueError):  # not run, failed or wrong
        return float("nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results")
    parser.add_argument("picture")
    args = parser.parse_args()
    with open(args.results, newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["group"] != "hptt"]
    places = range(len(rows))

    figure, axes = pyplot.subplots(figsize=(9, 1.2 + 0.17 * len(rows)), layout="constrained")
    axes.barh(places, [share(row, "tensormath") for row in rows], color="#9ecae9", label="tensormath")
    for entrant, (label, marker, colour) in PEERS.items():
        shares = [share(row, entrant) for row in rows]
        axes.scatter(shares, places, s=18, c=colour, marker=marker, label=label, zorder=3)
    axes.set_yticks(places, [row["name"] for row in rows], fontsize=8)
    for place, (row, name) in enumerate(zip(rows, axes.get_yticklabels(), strict=True)):
        if share(row, "best_peer") > share(row, "tensormath"):
            name.set_color("#c00000")
        if place == 0 or row["group"] != rows[place - 1]["group"]:
            axes.axhline(place - 0.5, color="black", linewidth=0.6)
            axes.text(104, place + 0.3, row["group"], fontsize=9, va="center")
    axes.axvline(100, color="black", linewidth=0.6, linestyle=":")
    axes.set(xlim=(0, 116), ylim=(len(rows) - 0.5, -0.5), xticks=range(0, 101, 20))
    axes.set_xlabel("% of the memory limit; a red name marks a case where some peer is faster")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(args.picture, dpi=100)


if __name__ == "__main__":
    main()
