"""The page of `tilec report`, driven as a reader would. Set SCREENSHOTS to a folder to keep a picture of each."""

import os
import unittest
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

from browser import CHROMIUM, Browser
from command import EXAMPLES, ROOT, CommandTest

STAND_IN = os.environ.get("STAND_IN", str(ROOT / "build/test/host/stand_in"))
NVDISASM = Path(find_spec("triton").origin).parent / "backends/nvidia/bin/nvdisasm"
PICKED_CODE = ".listings .row.is-picked > :last-child"


@unittest.skipUnless(CHROMIUM, "chromium-headless-shell is not installed")
class Page(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *words, status=0, **window):
        (self.folder / "nvdisasm").symlink_to(NVDISASM)
        with mock.patch.dict(os.environ, PATH=f"{os.environ['PATH']}:{self.folder}"):
            done = self.tilec("report", *words, "-o", "page.html", status=status)
        self.page = self.folder / "page.html"
        self.browser.open(self.page, **window)
        return done

    def tearDown(self):
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.screenshot(Path(folder) / f"{self._testMethodName}.png")
        self.assertEqual(self.browser.complaints(), [])
        self.assertEqual(self.browser.requests(), [self.page.as_uri()])

    def text(self, selector):
        return "\n".join(self.browser.texts(selector))

    def picked_lines(self):
        return self.browser.texts(".source .row.is-picked .number")

    def test_the_code_and_the_layout_follow_a_picked_line(self):
        self.open(EXAMPLES / "attention.tile")
        self.assertLess(self.page.stat().st_size, 3_000_000)
        self.browser.click('[data-line="18"]')
        self.assert_line_has_code("ex2.approx")
        self.browser.click(".listings [aria-label^=Next]")
        self.assertEqual(set(self.browser.texts(".listings .row.is-picked .number")), {"18"})
        self.assertRegex(self.text(".layout option:checked"), r"fp32\[128, 128\]")

        self.browser.click('[data-line="21"]')
        self.assert_line_has_code("wgmma.mma_async")
        self.assertEqual(self.text(".layout option:checked"), "dot: fp32[128, 128]")
        self.assertRegex(self.text(".detail"), "Line 21: .* tensor-core instructions · 3,072 global sectors")
        self.assertIn("fp16[128, 128], 96 KiB", self.text(".lease.is-picked"))
        self.assertEqual(len(self.browser.texts("rect.loop")), 2)
        self.assertIn("3 stages", self.text(".step.is-picked"))
        for tab, expected in ((1, "= dot "), (2, "= dot "), (4, "HGMMA")):
            self.browser.click(f"[role=tab]:nth-child({tab})")
            self.assert_line_has_code(expected)

        self.browser.click('[data-line="36"]')
        self.assertTrue(self.browser.evaluate("document.querySelector('.layout canvas').offsetParent === null"))

    def assert_line_has_code(self, text):
        """Only the rows in sight exist, so this reads on through each place where the line has code."""
        search = f"""(() => {{
            const box = document.querySelector(".listings .rows");
            const next = document.querySelector(".listings [aria-label^=Next]");
            for (let place = 0; place < 200; place++, next.click())
                for (let top = -1; top !== box.scrollTop; box.dispatchEvent(new Event("scroll"))) {{
                    const rows = [...document.querySelectorAll("{PICKED_CODE}")];
                    if (rows.some((row) => row.textContent.includes("{text}"))) return true;
                    top = box.scrollTop;
                    if (box.querySelector(".row.is-picked:last-child")) box.scrollTop += box.clientHeight;
                }}
        }})()"""
        self.assertTrue(self.browser.evaluate(search), f"the line has no {text}")

    def test_it_works_by_keyboard_in_a_dark_narrow_window(self):
        self.open(EXAMPLES / "debugging" / "uncoalesced.tile", width=380, height=1500, scheme="dark")
        ground = "getComputedStyle(document.body).backgroundColor"
        self.assertEqual(self.browser.evaluate(ground), "rgb(15, 18, 22)")
        self.assertTrue(self.browser.evaluate("document.body.scrollWidth <= document.documentElement.clientWidth"))
        self.assertRegex(self.text(".advice"), "^line 12: this load moves 8 times")
        self.browser.press("Tab", "Enter")
        self.assertEqual(self.browser.evaluate(ground), "rgb(245, 246, 248)")
        self.browser.press("Tab", "Tab", "End")
        self.assertEqual(self.picked_lines(), ["13"])
        self.browser.press("ArrowUp", "Tab", "ArrowLeft")
        self.assert_line_has_code("= load ")
        for _ in range(8):
            if self.browser.evaluate("document.activeElement.tagName") != "CANVAS":
                self.browser.press("Tab")
        self.browser.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
        self.assertEqual(self.text(".caption"), "[193] is element 1 of the 4 in thread 65 (warp 2, lane 1).")

    def test_a_row_of_code_picks_its_source_line(self):
        self.open(EXAMPLES / "add.tile", height=1200)
        self.browser.click(".listings .rows")
        self.browser.press("End")
        for _ in range(6):
            if "st.global" not in self.text(".listings [aria-selected=true].row"):
                self.browser.press("ArrowUp")
        self.assertIn("tl.store", self.text(".source .row.is-picked"))

    def test_the_users_text_stays_text(self):
        text = "</script><img src=x onerror=console.log(1)><!-- /* SCRIPTS */ &amp; ☃"
        source = f"@triton.jit\ndef k(out, S: tl.constexpr):\n\ttl.device_print('{text}', tl.load(out))  # {text}\n"
        self.open(self.kernel(source, "<b>&.py"), "out=zeros(i32,1)", "--grid=1", "--config", "S='<i>'")
        self.assertEqual(self.text(".source .text").count(text), 2)
        self.assertEqual((self.text(".row.gap"), self.text("header .faint")), ("<b>&.py", "sm_90a · S='<i>'"))
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('img').length"), 0)

    def test_two_configurations_on_a_gpu_stand_side_by_side_with_rooflines(self):
        sizes = ["M=128", "N=128", "K=64", "--warmup-ms=0", "--repeat-ms=0"]
        with mock.patch.dict(os.environ, LD_LIBRARY_PATH=STAND_IN):
            self.open(EXAMPLES / "matmul.tile", *sizes, "--config=BN=64", "--config=BN=128,num_warps=4", height=1000)
        left, right = self.browser.evaluate("[...document.querySelectorAll('.report')].map((each) => each.offsetTop)")
        self.assertEqual(left, right)
        self.assertIn("Global sectors2.56K2.05K−20.0%", self.browser.texts(".comparison tr"))
        self.assertEqual(len(self.browser.texts(".roofline circle")), 2)
        self.browser.click('[data-line="31"]')
        self.assertEqual(self.picked_lines(), ["31", "31"])

    def test_a_kernel_with_no_grid_has_a_page_with_no_counts(self):
        source = self.kernel("@triton.jit\ndef k(out):\n    tl.store(out + tl.arange(0, 64), 1)")
        self.assertIn("no counts", self.open(source, "out=*i32:16").stderr)
        self.assertIn("st.global", self.text(PICKED_CODE))
        self.assertEqual(self.text(".detail"), "Line 6: not counted")

    def test_a_kernel_that_faults_has_a_page_too(self):
        done = self.open(EXAMPLES / "debugging" / "wrong_stride.tile", status=1)
        self.assertIn("wrong_stride.tile:14:5: error: out of bounds", done.stderr)
        self.assertEqual(self.text("h1"), "wrong_stride")
