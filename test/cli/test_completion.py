"""Shell completion, through bash and the script that `tilec completion bash` prints."""

import os
import subprocess

from command import EXAMPLES, TILEC, CommandTest

SCRIPT = """
eval "$("$1" completion bash)"
compopt() { :; }  # it works only in a shell that is completing
COMP_LINE=$2 COMP_POINT=${#2}
_tilec "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class Completion(CommandTest):
    def complete(self, line):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder)}
        command = ["bash", "-c", SCRIPT, "bash", TILEC, line]
        done = subprocess.run(command, cwd=EXAMPLES, env=environment, capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        return done.stdout.split()

    def test_each_kind_of_word_is_completed(self):
        for line, expected in {
            "tilec re": ["report"],
            "tilec help ru": ["run"],
            "tilec run add.tile --trap": ["--trap-nan"],
            "tilec compile add.tile --trap": [],
            "tilec compile --emit l": ["layouts", "llvm"],
            "tilec run --arch sm_90": ["sm_90a"],
            "tilec run --seed 1 matmul.tile -k mat": ["matmul", "matmul_descriptors"],
            "tilec run matmul.tile M=1 B": ["BM=", "BN=", "BK="],
            "tilec run -k grouped_tile matmul.tile t": ["tiles_m=", "tiles_n="],
            "tilec run add.tile ": ["x=", "y=", "out=", "n=", "BLOCK="],
        }.items():
            self.assertEqual(self.complete(line), expected, line)

    def test_files_are_left_to_the_shell(self):
        for line in ("tilec run ", "tilec run add.tile x=", "tilec compile add.tile -o ", "tilec run missing.py "):
            self.assertEqual(self.complete(line), [], line)

    def test_an_unknown_shell_is_named(self):
        self.refuses("completion", "csh", saying="the shell is bash, zsh or fish, not 'csh'")
