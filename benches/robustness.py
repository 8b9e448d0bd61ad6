"""Kill runs at random moments and compare their bits, time the answer to SIGTERM, and exceed each limit under a
2 GB cap. Linux only.

    python benches/robustness.py target/release/pinnwave

The exit status is 0 when every run resumes to the same bits, every signal is answered within three seconds, and every
limit is refused within a second.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import ROOT, options, output

PAPER, LAYER = ROOT / "configs/soft_soft.toml", ROOT / "configs/examples/hidden_layer.toml"
STRING = ROOT / "configs/examples/string.toml"
STAGES = ["stage.1.steps=1500", "stage.2.steps=100", "loss.balance=200", "sampling.adaptive=true"]
# The problem, its settings, and the longest life of a process in seconds.
KILLED = [
    (PAPER, [*STAGES, "stage.3={optimizer='least_squares',steps=300}", "sampling.redraw=10"], 0.25),
    (STRING, ["medium.damping=1", "domain.t=[0,0.05]", "auto.tolerance=1e-9"], 0.4),
    (LAYER, [], 1.2),
]


def kills(binary: str, scratch: Path) -> bool:
    met, chance = True, random.Random(1)
    for index, (config, settings, life) in enumerate(KILLED):
        command = [binary, "train", str(config), "--device", "cpu", *options(settings), "--out"]
        whole, broken, moments = scratch / f"whole{index}", scratch / f"broken{index}", Counter[int]()
        finished: set[str] = set()
        output(*command, whole)
        while not (broken / "summary.json").exists():
            process = subprocess.Popen(
                [*command, broken, "--resume", "--checkpoint", "0"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            time.sleep(life * chance.random() * (1 + moments.total() / 40))
            process.kill()
            log = process.communicate()[1].decode()
            # A process reports each stage that it finishes.
            finished |= set(re.findall(r"^(\w+): \d+ steps in", log, re.MULTILINE))
            moments[len(finished)] += process.returncode != 0
        same = (whole / "weights.safetensors").read_bytes() == (broken / "weights.safetensors").read_bytes()
        print(
            f"{config.stem}: {'same' if same else 'OTHER'} bits after {moments.total()} kills; by stage {dict(moments)}"
        )
        met &= same
    return met


def signals(binary: str, scratch: Path) -> bool:
    cases = {
        "factorisation": (STRING, ["network.features={type='band',count=8000}"]),
        "search": (ROOT / "configs/examples/speed_anomaly.toml", []),
        "scoring": (STRING, ["reference.cells=[100000]"]),
    }
    met = True
    for name, (config, settings) in cases.items():
        command: list[str | Path] = [binary, "train", config, *options(settings), "--out", scratch / name]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(4)
        start = time.perf_counter()
        process.terminate()
        status = process.wait()
        seconds = time.perf_counter() - start
        print(f"{name}: exit {status} in {seconds:.2f} s after SIGTERM", flush=True)
        met &= status == 1 and seconds < 3
    return met


def limits(binary: str, scratch: Path) -> bool:
    for name, size in [("big.toml", 2**20), ("big.npy", 2**28), ("big.csv", 2**30)]:
        with (scratch / name).open("wb") as file:
            file.truncate(size + 1)
    (scratch / "rows.csv").write_text("x,t,u\n" + "0.5,0,1\n" * 2_000_001)

    def train(*settings: str) -> list[str | Path]:
        return ["train", STRING, *options(settings)]

    def many(entry: str, count: int) -> str:
        return ",".join(entry.replace("#", str(index)) for index in range(count))

    cases: dict[str, list[str | Path]] = {
        "problem file": ["train", scratch / "big.toml"],
        "map": train(f"medium.speed={{file='{scratch}/big.npy'}}"),
        "points file": ["fdm", STRING, "--points", scratch / "big.csv"],
        "measurements": train(f"data.file={scratch}/rows.csv"),
        "formula length": train("initial.u=" + "x+" * 5001 + "x"),
        "formula depth": train("initial.u=" + "(" * 101 + "x" + ")" * 101),
        "TOML depth": train("initial.u=" + "[" * 5000 + "]" * 5000),
        "constants": train(f"constants={{{many('c#=1', 1001)}}}"),
        "unknown constants": train(f"constants={{{many('c#={guess=1}', 33)}}}"),
        "nodes": ["train", LAYER, *options(["initial.u={unknown=true,spacing=1e-6}"])],
        "sources": train(f"source=[{many('{value=1}', 1001)}]"),
        "regions": train(f"medium.region=[{many('{where=1}', 65)}]"),
        "interfaces": train("medium.speed=1+" + many("(x>(#+1)/60)", 33).replace(",", "+")),
        "periods": train("domain.t=[0,1e6]"),
        "layers": train(f"network.hidden=[{many('4', 65)}]"),
        "width": train("network.hidden=[32769]"),
        "parameters": train("network.hidden=[4000,4000]"),
        "windows": train("network.windows=10001"),
        "points": train("network.hidden=[8]", "sampling.interior=5000001"),
        "stage memory": train("network.hidden=[200,200]", "sampling.interior=1e6"),
        "grid": ["fdm", STRING, *options(["reference.cells=[30000001]"])],
        "field": ["fdm", STRING, *options(["reference.cells=[10000]"])],
        "sweep": ["sweep", "--seeds", "2501"],
    }
    met = True
    for name, arguments in cases.items():
        start = time.perf_counter()
        capped = ["prlimit", "--as=2000000000", binary, *arguments]
        done = subprocess.run(capped, cwd=scratch, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        print(f"{name}: exit {done.returncode} in {seconds:.2f} s: ...{done.stderr.strip()[-90:]}", flush=True)
        met &= done.returncode == 2 and seconds < 1
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        binary = str(Path(sys.argv[1]).resolve())
        sys.exit(not all([check(binary, Path(folder)) for check in [limits, signals, kills]]))
