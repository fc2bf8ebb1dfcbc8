"""The simulator finds the faults that the language's newer forms can have."""

from command import CommandTest

RUN = ("--grid=2", "--device=sim", "--sanitize")


class Sanitized(CommandTest):
    def source(self, *lines):
        return self.kernel("@triton.jit\ndef kernel(x, flag):\n" + "".join(f"    {line}\n" for line in lines))

    def run_lines(self, *lines, x="zeros(fp16,4)", status=0):
        return self.tilec("run", self.source(*lines), f"x={x}", "flag=zeros(i32,1)", *RUN, status=status).stderr

    def test_a_hand_over_needs_release_and_acquire(self):
        def hand_over(store, poll, status):
            writer = ("if tl.program_id(0) == 0:", "    tl.store(x, 1)", f"    tl.atomic_store(flag, 1, sem={store!r})")
            reader = ("else:", f"    tl.atomic_poll(flag, 1, sem={poll!r})", "    tl.store(x + 1, tl.load(x))")
            return self.run_lines(*writer, *reader, status=status)

        hand_over("release", "acquire", 0)
        self.assertIn("race", hand_over("relaxed", "acquire", 1))
        self.assertIn("race", hand_over("release", "relaxed", 1))

    def test_atomics_stay_within_their_buffers_and_read_what_was_written(self):
        at = "x + tl.arange(0, 8)"
        for call in (f"tl.atomic_max({at}, 1.0{{}})", f"tl.atomic_cas({at}, 0, 1{{}})", f"tl.atomic_load({at}{{}})"):
            self.run_lines(call.format(", mask=tl.arange(0, 8) < 4"))
            self.assertIn("out of bounds", self.run_lines(call.format(", mask=tl.arange(0, 8) < 5"), status=1))
        self.assertIn("initialised", self.run_lines("tl.atomic_min(x, 1.0)", x="empty(fp16,4)", status=1))
        self.run_lines("tl.atomic_store(x + tl.arange(0, 4), 1.0)", x="empty(fp16,4)")

    def test_a_loop_reads_only_the_trips_that_it_makes(self):
        def search(last, status):
            body = ("    if tl.atomic_load(x + i) != 0: return", f"    if i == {last}: break")
            return self.run_lines("for i in range(100):", *body, status=status)

        search(3, 0)
        self.assertIn("out of bounds", search(4, 1))
