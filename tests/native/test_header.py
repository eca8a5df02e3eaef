"""gpumem.h: how it is installed and found, and what its calls record."""

import re

import pytest
from support import BIN, LIB, MIB, PYTHON, ROOT, analyze, run

SAMPLE = ROOT / "samples" / "pool"
SOURCES = [SAMPLE / "server.c", SAMPLE / "pool.c"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("installed")
    if (BIN.parent / "cmake_install.cmake").exists():
        run("cmake", "--install", BIN.parent, "--prefix", folder / "first")
        return (folder / "first").rename(folder / "moved")
    for part in ("include/gpumem.h", "share/cmake/gpumem", "share/pkgconfig"):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        run("cp", "-r", BIN.parent / part, folder / part)
    return folder


def with_cmake(prefix, folder):
    run("cmake", "-S", SAMPLE, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    assert f"gpumem_DIR:PATH={prefix}/" in (folder / "CMakeCache.txt").read_text()


def with_pkg_config(*compiler):
    def build(prefix, folder):
        env = {"PKG_CONFIG_PATH": str(prefix / "share" / "pkgconfig")}
        flags = run("pkg-config", "--cflags", "--libs", "gpumem", env=env).stdout.split()
        run(*compiler, "-g", *SOURCES, *flags, "-o", folder / "server")

    return build


BUILDS = {
    "cmake": with_cmake,
    "c": with_pkg_config("cc", "-O2", "-flto", "-no-pie", "-fno-pie"),
    "c++": with_pkg_config("c++", "-O3", "-x", "c++"),
    "clang": with_pkg_config("clang", "-O2"),
}


@pytest.mark.parametrize("way", BUILDS)
def test_the_samples_leak_is_found(way, prefix, shop):
    BUILDS[way](prefix, shop.folder)
    assert run("./server", cwd=shop.folder).stderr == ""
    assert "gpumem" not in run("ldd", shop.folder / "server").stdout
    results = analyze(shop.record("./server").path)
    (device,) = results["devices"]
    (leak,) = device["growth"]
    (site,) = leak["sites"]
    assert (device["steps"], device["allocations"], leak["bytes_per_step"]) == (100, 301, MIB)
    assert device["peak"]["allocated_bytes"] == (12 + 2 + 6 + 100) * MIB
    assert device["peak"]["reserved_bytes"] == 128 * MIB
    assert (site["file"], site["function"]) == (str(SOURCES[0]), "serve")
    assert "scores = pool_alloc" in SOURCES[0].read_text().splitlines()[site["line"] - 1]
    assert analyze(shop.record("./server", "--fixed").path)["findings"] == []


@pytest.mark.parametrize(
    "compiler",
    [
        "cc -std=c89 -x c",
        "clang -std=c11 -x c -Weverything",
        "c++ -std=c++98 -x c++ -Wold-style-cast",
        "clang++ -std=c++20 -x c++ -Wold-style-cast -Wzero-as-null-pointer-constant",
        "cc -x c -DGPUMEM_DISABLE -static",
    ],
)
def test_the_header_suits_strict_builds(compiler, tmp_path):
    source = "#include <gpumem.h>\nint main(void) { gpumem_step(); return 0; }\n"
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{BIN.parent}/include"]
    run(*compiler.split(), "-", *flags, "-o", tmp_path / "job", "-ldl", input=source)
    run(tmp_path / "job")


def test_calls_leave_no_trace_in_the_program(shop):
    program = shop.build(
        "job.c",
        """
        static NOINLINE void last(void) { TAKE(1); }
        int main(void) {
            errno = EDOM;
            gpumem_skip_frames("x"), last(), gpumem_step(), gpumem_alloc_failed(0, 5);
            assert(errno == EDOM && !dlerror());
            assert(open("/dev/null", O_RDONLY) == 3);
        }""",
        "-foptimize-sibling-calls",
    )
    run(program)
    assert shop.record().functions(1) == ["last", "main"]


def test_a_program_of_the_first_version_is_recorded(shop):
    """It spells out what gpumem.h compiles to, which must never change."""
    recording = shop.run(
        "job.c",
        """
        int main(void) {
            void *probe = dlopen("libgpumem-probe.so", RTLD_LAZY | RTLD_NOLOAD);
            void (*call)(int, int, const void *, size_t) = dlsym(probe, "gpumem_report_v1");
            call(9, 0, "x", 0), call(3, -1, AT(64), 32), call(7, 0, "a", 0), call(1, -1, AT(64), 8);
            call(8, 0, 0, 0), call(2, -1, AT(64), 0), call(4, -1, AT(64), 0), call(5, 2, 0, 9);
            call(6, 0, 0, 0), call(10, 0, 0, 0);
        }""",
    )
    assert list(map(tuple, recording.rows("SELECT kind, device, size, phase FROM events"))) == [
        ("segment_alloc", "cpu", 32, None),
        ("alloc", "cpu", 8, "a"),
        ("free", "cpu", 8, None),
        ("segment_free", "cpu", 32, None),
        ("oom", "gpu:2", 9, None),
    ]
    assert recording.one("SELECT count(*) FROM steps") == 1
    (notice,) = recording.notices()
    assert "newer gpumem.h" in notice


def test_wrong_calls_are_named_and_change_nothing(shop):
    recording = shop.run(
        "job.c",
        """
        int main(void) {
            gpumem_segment_alloc(0, AT(4096), 4096);
            gpumem_alloc(0, AT(4096), 100), gpumem_free(0, AT(4096));
            gpumem_free(0, AT(4096));
            gpumem_free(0, AT(12345)), gpumem_free(1, AT(4096));
            gpumem_segment_free(0, AT(4097));
            gpumem_alloc(0, AT(5000), 200), gpumem_alloc(0, AT(5000), 300);
            gpumem_alloc(0, AT(8190), 7);
            gpumem_segment_alloc(0, AT(1024), 4096);
            gpumem_alloc(0, NULL, 1);
            gpumem_alloc(64, AT(1), 1), gpumem_alloc(-2, AT(1), 1), gpumem_alloc(256, AT(1), 1);
            gpumem_alloc(0, AT(1), (size_t)-1);
            gpumem_phase_end();
            gpumem_skip_frames(NULL);
            /* These are right. */
            gpumem_free(0, NULL), gpumem_segment_free(0, NULL), gpumem_alloc(0, NULL, 0);
            gpumem_alloc(0, AT(6000), 0), gpumem_free(0, AT(6000));
            gpumem_phase_begin(NULL), gpumem_phase_end();
        }""",
    )
    lines = (shop.folder / "job.c").read_text().splitlines()
    found = [
        (count, lines[int(line) - 1].strip()[:32])
        for notice in recording.notices()
        for count, line in re.findall(r"\((once|\d+ times).* at job\.c:(\d+) in main\)", notice)
    ]
    assert found == [
        ("3 times", "gpumem_free(0, AT(4096));"),
        ("once", "gpumem_segment_free(0, AT(4097))"),
        ("once", "gpumem_alloc(0, AT(5000), 200), "),
        ("once", "gpumem_alloc(0, AT(8190), 7);"),
        ("once", "gpumem_segment_alloc(0, AT(1024)"),
        ("once", "gpumem_alloc(0, NULL, 1);"),
        ("3 times", "gpumem_alloc(64, AT(1), 1), gpum"),
        ("once", "gpumem_alloc(0, AT(1), (size_t)-"),
        ("once", "gpumem_phase_end();"),
        ("once", "gpumem_skip_frames(NULL);"),
    ]
    assert "freed already" in recording.done.stderr
    (device,) = analyze(recording.path)["devices"]
    assert (device["end"]["allocated_bytes"], device["end"]["reserved_bytes"]) == (307, 4096)


def test_devices_have_their_own_addresses_and_segments_free_their_blocks(shop):
    recording = shop.run(
        "job.c",
        """
        int main(void) {
            for (int i = 0; i < 9; i++) gpumem_segment_alloc(0, AT(1000 + i * 4 % 9 * 1000), 1000);
            for (int i = 0; i < 18; i++) gpumem_alloc(0, AT(1000 + i * 500), 10);
            gpumem_alloc(1, AT(1000), 20), gpumem_alloc(GPUMEM_CPU, AT(1000), 30);
            for (int i = 0; i < 9; i += 2) gpumem_segment_free(0, AT(1000 + i * 1000));
        }""",
    )
    assert recording.notices() == []
    ends = {
        device["device"]: (device["end"]["allocated_bytes"], device["end"]["reserved_bytes"])
        for device in analyze(recording.path)["devices"]
    }
    assert ends == {"gpu:0": (80, 4000), "gpu:1": (20, None), "cpu": (30, None)}
    devices = shop.record("--gpu-only", "./job").column("SELECT device FROM devices ORDER BY 1")
    assert devices == ["gpu:0", "gpu:1"]


def test_threads_and_their_phases(shop):
    recording = shop.run(
        "job.c",
        """
        static void *work(void *number) {
            char name[] = {'a' + (size_t)number, 0};
            gpumem_phase_begin("work"), gpumem_phase_begin(name);
            for (int i = 0; i < 20000; i++) {
                void *block = malloc(64);
                gpumem_alloc(0, block, 64), gpumem_free(0, block), free(block);
            }
            gpumem_phase_end(), gpumem_phase_end();
            return NULL;
        }
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, AT(i));
            for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
            TAKE(1);
        }""",
    )
    counts = recording.rows("SELECT substr(phase, -1), count(*) FROM events GROUP BY phase")
    assert dict(counts) == {None: 1, "a": 40000, "b": 40000, "c": 40000, "d": 40000}
    assert recording.notices() == []
    first = recording.one("SELECT stack_id FROM events WHERE id = 1")
    assert [frame["function"] for frame in recording.stack(first)] == ["work"]


@pytest.mark.parametrize("pattern", ['"Arena::*"', '"gpu::*"', "__FILE__", '"libarena.so*"'])
def test_the_allocators_caller_is_blamed_also_after_a_fork(pattern, shop):
    library = shop.build(
        "libarena.cc",
        f"""
        namespace gpu {{
        struct Arena {{ void cut(int size) {{ TAKE(size); }} void take(int size); }};
        void Arena::take(int size) {{ cut(size); }}
        }}
        void skip() {{ gpumem_skip_frames({pattern}); }}""",
    )
    source = """
        namespace gpu { struct Arena { void take(int size); }; }
        void skip();
        int main() {
            for (volatile int size = 1; size < 3; size = size + 1, skip())
                gpu::Arena().take(size);
            if (!fork())
                gpu::Arena().take(3), gpumem_free(0, AT(1 << 20));
            wait(NULL);
        }"""
    recording = shop.run("job.cc", source, library)
    assert recording.frames(1)[0]["owner"] == "user"
    assert recording.site(2) == "gpu::Arena().take(size);"
    assert recording.site(3).startswith("gpu::Arena().take(3)")
    assert recording.functions(3) == ["gpu::Arena::cut", "gpu::Arena::take", "main"]
    assert recording.notices() == []


def test_an_allocator_that_is_malloc(shop):
    recording = shop.run(
        "job.c",
        """
        void *__libc_malloc(size_t);
        void *malloc(size_t size) {
            void *block = __libc_malloc(size);
            gpumem_skip_frames("malloc"), gpumem_alloc(GPUMEM_CPU, block, size);
            return block;
        }
        int main(void) { void *volatile block = malloc(4321); return !block; }""",
    )
    assert recording.site(4321).startswith("int main")
    run(shop.folder / "job")


def test_an_extension_under_gpumem_record_in_python(shop):
    shop.build("libpool.c", "void take(int size) { TAKE(size); }")
    script = """if True:
        import ctypes, gpumem
        pool = ctypes.CDLL("./libpool.so")
        with gpumem.record("late.db"):
            pool.take(5)
        pool.take(6)"""
    run(PYTHON, "-c", script, cwd=shop.folder, env={"PYTHONPATH": str(LIB / "python")})
    (device,) = analyze(shop.folder / "late.db")["devices"]
    (site,) = device["peak"]["sites"]
    assert (site["function"], site["bytes"]) == ("take", 5)
