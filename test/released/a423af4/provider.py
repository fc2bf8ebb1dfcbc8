"""An outside provider for add.tile that knows version 1 of the protocol and nothing more."""

import array
import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    assert request["format"] == 1
    if request["do"] == "time":
        assert {"timer", "warmup_ms", "repeat_ms", "keep_l2"} <= set(request)
        print(json.dumps({"samples_ms": [0.011, 0.012]}), flush=True)
        continue
    assert {"device", "will_time", "timer", "warmup_ms", "repeat_ms", "keep_l2"} <= set(request)
    assert {"file", "kernel", "grid", "values", "num_warps", "num_stages"} <= set(request["steps"][0])
    x, y, out = (request["buffers"][request["values"][name]["buffer"]] for name in ("x", "y", "out"))
    assert out["result"] and out["type"] == "fp32" and out["shape"] == [request["values"]["n"]]
    left, right = (array.array("f", open(buffer["path"], "rb").read()) for buffer in (x, y))
    with open(out["path"], "r+b") as file:
        file.write(array.array("f", map(float.__add__, left, right)).tobytes())
    print(json.dumps({"note": "in plain Python"}), flush=True)
