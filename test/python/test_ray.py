"""`tilec tune` on a real Ray cluster of two nodes, which this starts on loopback. Its cards are stand-ins."""

import json
import os
import shutil
import tempfile
import unittest

from fleet import ON_CARDS, QUICKLY, FleetTest
from tilec._suites.cluster import on_loopback_only

SIZES = (48, 80, 96, 192)  # at 80, blocks of 16 make the five programs at which a worker dies


class OnRay(FleetTest):
    def start_cluster(self, **variables):
        """Its workers inherit the variables."""
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # short enough for the paths of sockets
        self.addCleanup(folder.cleanup)
        # Ray keeps a token in the home folder. The stand-in hides any real card.
        os.environ.update(variables, RAY_TMPDIR=folder.name, HOME=folder.name, CUDA_VISIBLE_DEVICES="0")
        with on_loopback_only():
            from ray.cluster_utils import Cluster

            cluster = Cluster()
            self.addCleanup(cluster.shutdown)
            lean = dict(node_ip_address="127.0.0.1", num_cpus=1, num_gpus=1, include_log_monitor=False)
            cluster.add_node(**lean, include_dashboard=False, no_monitor=True)
            cluster.add_node(**lean)
        return cluster.address

    def test_a_lost_worker_changes_no_result(self):
        self.record(*SIZES)
        alone, wish = shutil.copy(self.suite, self.folder / "alone.json"), self.folder / "wish"
        self.tilec("tune", alone, *QUICKLY, cache="alone", **ON_CARDS)
        suite = json.loads(self.suite.read_text())
        by_hand = {"name": "by hand", "file": "program.py", "grid": "cdiv(n,BLOCK)"}
        suite["kernels"].append(by_hand | {"args": {"x": "zeros(i32,n)", "n": 90, "step": 3}})
        mixed = self.folder / "mixed.json"
        mixed.write_text(json.dumps(suite))
        wish.touch()

        address = self.start_cluster(**ON_CARDS, STAND_IN_LAST_WISH=str(wish))
        metrics = self.folder / "metrics.json"
        done = self.tilec("tune", mixed, *QUICKLY, "--ray-address", address, "--metrics", metrics)
        self.assertFalse(wish.exists())
        self.assertEqual(done.stderr.count("a worker was lost"), 1, done.stderr)
        self.assertEqual(json.loads(mixed.read_text())["choices"], json.loads(alone.read_text())["choices"])
        self.assertEqual(len(self.choices(alone)), len(SIZES))
        results = {entry["name"]: entry["tuning"] for entry in json.loads(metrics.read_text())["entries"]}
        best = [trial["candidate"] for trial in results["by hand"] if trial["outcome"] == "best"]
        self.assertEqual((len(results), best), (len(SIZES) + 1, ["BLOCK=32 num_warps=1 num_stages=3"]))
        self.assert_served(48, cache="tuned", printing="48 16 1\n")


if __name__ == "__main__":
    unittest.main()
