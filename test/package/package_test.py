"""Builds and runs host programs outside the checkout, as a user would. CTest runs it where build.json is."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tutorial

BUILD = json.loads(Path("build.json").read_text())
SOURCE = Path(BUILD["source"])
HERE = Path(__file__).parent
CC = [BUILD["cc"], *shlex.split(BUILD["c_flags"]), "-Wall", "-Wextra", "-Werror"]
HAS_OWN_LLVM = BUILD["TILEC_SHARED_LLVM"] == "0"


class InScratch(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="tilec-package-"))
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.environment = dict(os.environ, TILEC_CACHE_DIR=str(cls.folder / "cache"))
        shutil.copytree(SOURCE / "examples/host", cls.folder / "host")
        for program in HERE.glob("*.c.in"):  # these build only here
            shutil.copy(program, cls.folder / program.stem)

    @classmethod
    def sh(cls, *words, status=0, **variables):
        environment = cls.environment | {name: str(value) for name, value in variables.items()}
        command = [str(word) for word in words]
        done = subprocess.run(command, cwd=cls.folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != status:
            raise AssertionError(f"{shlex.join(command)} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stderr if status else done.stdout

    def build_hosts(self, *options, targets):
        self.sh(BUILD["cmake"], "-S", "host", "-B", "out", *options, CC=BUILD["cc"], CXX=BUILD["cxx"])
        self.sh(BUILD["cmake"], "--build", "out", "-j", os.cpu_count(), "--target", *targets)

    def expect_squares(self, program):
        self.assertRegex(self.sh(self.folder / program), "^1 4 9 16 25 on ")


class Installed(InScratch):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sh(BUILD["cmake"], "--install", BUILD["build"], "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.lib = cls.prefix / BUILD["lib"]
        cls.environment |= {"PKG_CONFIG_PATH": str(cls.lib / "pkgconfig"), "LD_LIBRARY_PATH": str(cls.lib)}
        cls.flags = shlex.split(cls.sh("pkg-config", "--cflags", "--libs", "tilec"))
        static = shlex.split(cls.sh("pkg-config", "--static", "--cflags", "--libs", "tilec"))
        cls.static_flags = ["-l:libtilec.a" if flag == "-ltilec" else flag for flag in static]

    def test_pkg_config(self):
        self.assertLess(len((self.folder / "host/minimal.c").read_text().splitlines()), 50)
        self.sh(*CC, "-std=c99", "-pedantic", "host/minimal.c", *self.flags, "-o", "shared")
        self.expect_squares("shared")

    def test_find_package(self):
        self.build_hosts(
            f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCMAKE_C_FLAGS={BUILD['c_flags']}", targets=["minimal", "server"]
        )
        self.expect_squares("out/minimal")
        self.assertIn("once warm: 400 of 400", self.sh(self.folder / "out/server", SOURCE / "examples/add.tile"))

    def test_static_library(self):
        self.sh(*CC, "host/minimal.c", *self.static_flags, "-o", "static")
        self.assertNotIn("libtilec", self.sh("readelf", "-d", "static"))
        self.expect_squares("static")

    def test_header_is_cxx(self):
        header = self.prefix / "include/tilec.h"
        self.sh(
            BUILD["cxx"], "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++", header
        )

    def test_libraries_show_the_header_and_no_more(self):
        header = (self.prefix / "include/tilec.h").read_text()
        declared = set(re.findall(r"^TILEC_API [^(]*?(\w+)\(", header, re.MULTILINE))
        for table, library in (("--dynamic", "libtilec.so"), ("--extern-only", "libtilec.a")):
            listing = self.sh("nm", "--defined-only", table, self.lib / library)
            self.assertEqual(set(re.findall(r"^\w+ \w (\S+)", listing, re.MULTILINE)), declared)

    @unittest.skipUnless(HAS_OWN_LLVM and Path(BUILD["other_llvm"]).exists(), "needs LLVM both static and shared")
    def test_beside_another_llvm(self):
        for binary in (self.lib / "libtilec.so", self.prefix / "bin/tilec"):
            self.assertNotIn("LLVM", self.sh("readelf", "-d", binary))
        other_llvm = [BUILD["other_llvm"], f"-Wl,-rpath,{Path(BUILD['other_llvm']).parent}"]
        for flags in (self.flags, self.static_flags):
            self.sh(*CC, "host/minimal.c", "other_llvm.c", *other_llvm, *flags, "-o", "both")
            self.expect_squares("both")

    def test_the_tutorial(self):
        page = (SOURCE / "docs/tutorial.md").read_text()
        folder = self.folder / "tutorial"
        folder.mkdir()
        with_no_gpu = self.environment | {
            "PATH": f"{self.prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{BUILD['build']}/python",
            "CUDA_VISIBLE_DEVICES": "",
        }
        with_a_gpu = with_no_gpu | {"LD_LIBRARY_PATH": str(Path(BUILD["stand_in"]).parent)}
        commands = 0
        for step in tutorial.steps(page):
            if isinstance(step, tutorial.File):
                (folder / step.name).write_text(step.text)
                continue
            commands += 1
            environment = with_a_gpu if step.needs_a_gpu else with_no_gpu
            done = subprocess.run(step.line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
            with self.subTest(step.line):
                self.assertRegex(done.stdout + done.stderr, step.pattern)
                self.assertEqual(done.returncode, step.status, done.stderr)
        self.assertEqual(commands, page.count("\n$ "))

    def test_the_guide(self):
        """embedding.md's snippets build on the tutorial's program, and bundles.md's command on its kernel."""
        steps = tutorial.steps((SOURCE / "docs/tutorial.md").read_text())
        files = {step.name: step.text for step in steps if isinstance(step, tutorial.File)}
        guide = (SOURCE / "docs/embedding.md").read_text()
        snippets = re.findall(r"^```c\n(.*?)^```", guide, re.M | re.S)
        (self.folder / "guide.c").write_text("".join([files["host.c"], *snippets]))
        (self.folder / "add.py").write_text(files["add.py"])
        self.sh(*CC, "-std=c99", "-pedantic", "guide.c", *self.flags, "-o", "guide")
        command = re.search(r"^    tilec (compile .*)", (SOURCE / "docs/bundles.md").read_text(), re.M)[1]
        self.sh(self.prefix / "bin/tilec", *shlex.split(command))
        self.sh(*CC, "-c", "add.c", "-isystem", BUILD["TILEC_CUDA_INCLUDE_DIR"])

    def test_the_man_page_names_every_command(self):
        page = (self.prefix / "share/man/man1/tilec.1").read_text()
        commands = re.findall(r"^  (\w+) ", self.sh(self.prefix / "bin/tilec", "--help"), re.MULTILINE)
        self.assertIn("compile", commands)
        for command in commands:
            self.assertRegex(page, rf"\n\.TP\n\.BI? {command}\b")

    @unittest.skipUnless(os.environ.get("TILEC_TEST_PACKAGES"), "compressing is slow: set TILEC_TEST_PACKAGES")
    def test_cpack(self):
        self.sh(BUILD["cpack"], "--config", Path(BUILD["build"]) / "CPackConfig.cmake", "-B", "packages")
        (tarball,), (deb,) = (self.folder.glob(f"packages/*.{kind}") for kind in ("tar.gz", "deb"))
        self.assertEqual("llvm" in self.sh("dpkg-deb", "--field", deb, "Depends"), not HAS_OWN_LLVM)
        self.sh("dpkg-deb", "--extract", deb, "deb")
        self.sh("tar", "--extract", "--one-top-level=tar", "--strip-components=1", "--file", tarball)
        for root in (self.folder / "deb/usr", self.folder / "tar"):
            self.assertIn(".entry", self.sh(root / "bin/tilec", "compile", SOURCE / "examples/add.tile", "--no-cache"))
            lib = root / BUILD["lib"]
            self.sh(*CC, "host/minimal.c", f"-I{root}/include", f"-L{lib}", "-ltilec", "-o", "packaged")
            self.assertIn("25", self.sh(self.folder / "packaged", LD_LIBRARY_PATH=lib))


class Fetched(InScratch):
    def test_fetch_content(self):
        # A repository of the files as they are now, so that uncommitted work and unpacked tarballs are tested too.
        parts = ["CMakeLists.txt", "cmake", "include", "support", "layouts", "compiler", "codegen", "runtime", "cli"]
        git = ["git", f"--git-dir={self.folder}/tilec.git", "-c", "user.name=test", "-c", "user.email=test"]
        self.sh("git", "init", "--bare", "--initial-branch=main", "tilec.git")
        self.sh(*git, "-C", SOURCE, "--work-tree=.", "add", *parts)
        self.sh(*git, "-C", SOURCE, "--work-tree=.", "commit", "--no-gpg-sign", "--message=All")
        found = [f"-D{name}={value}" for name, value in BUILD.items() if name.startswith("TILEC_")]
        self.build_hosts(f"-DTILEC_GIT=file://{self.folder}/tilec.git", *found, targets=["minimal"])
        self.expect_squares("out/minimal")


class Generated(InScratch):
    def compile(self, kernel, *words, **options):
        return self.sh(BUILD["tilec"], "compile", SOURCE / "test/host/kernels.tile", "-k", kernel, *words, **options)

    def test_launchers_need_only_the_driver(self):
        self.compile("step_plain", "x=*i32:16", "n=i32", "step=1", "--emit", "c", "-o", "plain")
        self.compile("step_cooperative", "x=*i32:16", "n=i32:16", "step=i32", "--emit", "c", "-o", "cooperative")
        matrices = ["a=*fp16:16", "b=*fp16:16", "c=*fp32:16", "K=i32:16", "a_row=i32:16"]
        self.compile("product", *matrices, "--emit", "c", "-o", "product")
        odd = ["out=*fp64", "pair=(i8,fp64)", "wide=i64", "flag=i1", "nothing=None", "half=fp16", "TYPE=i8", "SCALE=1"]
        self.compile("every_kind", *odd, "NAME='\\n#error \"??/ \\\\'", "--emit", "c", "-o", "odd")
        stand_in = Path(BUILD["stand_in"])
        cuda = ["-I.", "-isystem", BUILD["TILEC_CUDA_INCLUDE_DIR"]]
        sources = ["ahead_of_time.c", "plain.c", "cooperative.c", "product.c", "odd.c"]
        self.sh(*CC, "-std=c99", *cuda, *sources, stand_in, "-o", "ahead")
        self.assertEqual(self.sh(self.folder / "ahead", LD_LIBRARY_PATH=stand_in.parent), "11 11 10 0\n")
        self.sh(BUILD["cxx"], "-fsyntax-only", *cuda, "-xc++", "odd.h", "odd.c")

    def assemble(self, toolkit):
        arguments = ["x=*i32", "n=i32", "step=i32", "--emit", "cubin", "--no-cache", "--device", "sim"]
        self.compile("step_plain", *arguments, "-o", "out.cubin", "--metrics", "metrics.json", CUDA_HOME=toolkit)
        self.assertEqual((self.folder / "out.cubin").read_bytes()[:4], b"\x7fELF")
        self.assertGreater(json.loads((self.folder / "metrics.json").read_text())["registers"], 0)
        refusal = self.compile("misassemble", "x=*i32", *arguments[3:], "-o", "out.cubin", CUDA_HOME=toolkit, status=1)
        self.assertRegex(refusal, "(?s)refused the PTX.*(such|instruction)")
        return refusal

    @unittest.skipUnless(Path(BUILD["TILEC_PTXAS"]).exists(), "needs ptxas")
    def test_a_cubin_by_ptxas(self):
        (self.folder / "toolkit/bin").mkdir(parents=True)
        (self.folder / "toolkit/bin/ptxas").symlink_to(BUILD["TILEC_PTXAS"])
        self.assertRegex(self.assemble(self.folder / "toolkit"), r"ptxas [\d.]+ refused")

    def test_a_missing_assembler_is_named(self):
        arguments = ["x=*i32", "n=i32", "step=i32", "--emit", "cubin", "--device", "sim", "-o", "none.cubin"]
        self.assertIn("CUDA_HOME", self.compile("step_plain", *arguments, CUDA_HOME=self.folder, status=3))


if __name__ == "__main__":
    unittest.main()
