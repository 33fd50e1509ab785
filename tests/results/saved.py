"""Result files written directly, for tests that need no pass."""

import json
import random


def row(name, score, resolved=None, **columns):
    plain = {"id": f"case_{name}", "verdict": "review", "deciding_arm": "evidence"}
    return plain | {"resolved": resolved, "p_evidence": score, "probability": score} | columns


def save(folder, rows, name="v2_offline_all_r1.json", **fields):
    arms = [column[2:] for column in rows[0] if column.startswith("p_")] if rows else []
    top = {"schema_version": 2, "format_version": 1, "arms": arms, "deciding_arm": "evidence"}
    path = folder / name
    path.write_text(json.dumps(top | fields | {"rows": rows}))
    return path


def separable(count, **columns):
    """Every second case is resolved and scores above 0.7. The others score below 0.3."""
    chance = random.Random(count)
    return [
        row(n, n % 2 * 0.7 + chance.random() * 0.3, bool(n % 2), **columns) for n in range(count)
    ]
