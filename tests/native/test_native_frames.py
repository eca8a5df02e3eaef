"""How C and C++ frames are unwound, named and merged with Python's."""

import json
import re
import shutil
import socket
from pathlib import Path

import pytest
from support import ANALYZE, LIB, RECORD, find_python, run

INLINED = """
    #include <vector>
    namespace store {
    template <class T> struct Counted : std::allocator<T> {
        template <class U> struct rebind { typedef Counted<U> other; };
        T *allocate(size_t count) {
            TAKE(count);
            return std::allocator<T>::allocate(count);
        }
    };
    struct Cache {
        NOINLINE void fill(int count);
        std::vector<char, Counted<char>> bytes;
    };
    void Cache::fill(int count) {
        bytes.reserve(count);
    }
    }
    static inline __attribute__((always_inline)) void helper(store::Cache &cache) {
        cache.fill(77);
    }
    int main() {
        gpumem_skip_frames("Counted<*>::allocate");
        store::Cache cache;
        helper(cache);
    }"""

CHAIN = """
    static NOINLINE void hidden(int size) { TAKE(size); }
    void exported(int size) { hidden(size); getpid(); }"""


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("c++", "-O0"),
        ("c++", "-O2 -gdwarf-4 -gz"),
        ("c++", "-O2 -gsplit-dwarf"),
        ("clang++", "-O2"),
    ],
)
def test_inlined_frames_have_their_names_and_lines(compiler, flags, shop):
    recording = shop.run("job.cc", INLINED, *flags.split(), compiler=compiler)
    frames = recording.frames(77)
    own = [(frame["function"], frame["source"]) for frame in frames if frame["owner"] == "user"]
    assert own == [
        ("store::Cache::fill", "bytes.reserve(count);"),
        ("helper", "cache.fill(77);"),
        ("main", "helper(cache);"),
    ]
    assert frames[0]["function"] == "store::Counted<char>::allocate"
    assert frames[-4]["function"].endswith("::reserve")
    assert {frame["library"] for frame in frames} == {str(shop.folder / "job")}
    assert frames[-1]["file"] == str(shop.folder / "job.cc")


def test_stripped_code_gives_library_and_offset_and_asks_no_server(shop):
    library = shop.build("libchain.c", CHAIN)
    shutil.copy(library, shop.folder / "whole")
    run("strip", library)
    shop.build("job.c", "void exported(int); int main(void) { exported(1); }", library)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        recording = shop.record(env={"DEBUGINFOD_URLS": url})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    unnamed, named, _ = recording.frames(1)
    assert (named["function"], named["file"], named["line"]) == ("exported", str(library), 0)
    name, offset = unnamed["function"].split("+")
    assert name == "libchain.so"
    assert "hidden" in run("addr2line", "-fie", shop.folder / "whole", offset).stdout


def test_debug_information_in_a_file_of_its_own(shop):
    shop.build("job.c", CHAIN + "\n    int main(void) { exported(1); }")
    run("objcopy", "--only-keep-debug", "job", "job.debug", cwd=shop.folder)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=job.debug", "job", cwd=shop.folder)
    assert shop.record().site(1).startswith("static NOINLINE void hidden")


LOADER = """
    static void *load(const char *path) {
        void *library = dlopen(path, RTLD_NOW);
        assert(library);
        return library;
    }
    static NOINLINE void *call(void *library, int size) {
        ((void (*)(int))dlsym(library, "exported"))(size);
        return library;
    }
"""


def test_libraries_that_take_each_others_place(shop):
    for name, room in (("one", 4000), ("two", 9000)):
        shop.build(
            f"lib{name}.c",
            f"""
            static NOINLINE void {name}(int size) {{
                volatile char room[{room}];
                room[size] = 1, TAKE(size);
            }}
            void exported(int size) {{ {name}(size); getpid(); }}""",
        )
    main = """
    int main(void) {
        for (int size = 1; size <= 6; size++) {
            link(size % 2 ? "libone.so" : "libtwo.so", "libnow.so");
            dlclose(call(load("./libnow.so"), size));
            unlink("libnow.so");
        }
    }"""
    recording = shop.run("job.c", LOADER + main)
    for size in range(1, 7):
        assert recording.functions(size) == [
            "one" if size % 2 else "two",
            "exported",
            "call",
            "main",
        ]


def test_files_that_move_or_go(shop):
    for name in ("libkept.c", "libgone.c"):
        shop.build(name, CHAIN + f"\n    int {name[:-2]};")
    main = """
    int main(void) {
        void *kept = load("./libkept.so"), *gone = load("./libgone.so");
        assert(!unlink("job") && !rename("job.c", "libgone.so") && !chdir("/"));
        call(kept, 1), call(gone, 2);
    }"""
    recording = shop.run("job.c", LOADER + main)
    assert recording.functions(1) == ["hidden", "exported", "call", "main"]
    inner, _, *outer = recording.frames(2)
    assert inner["library"] == str(shop.folder / "libgone.so")
    assert [frame["function"] for frame in outer] == ["call", "main"]
    # Only a privileged user can open the file behind another process's mapping.
    if inner["function"] != "hidden":
        assert inner["function"].startswith("libgone.so+0x")
        assert "libgone.so have no names" in recording.notices()[0]


THROWER = """
    static NOINLINE void fail(int size) { TAKE(size); throw size; }
    int main() {
        try { fail(1); } catch (int) { TAKE(2); }
        for (int file = 3; file < 1024; file++) close(file);
        FILE *log = fopen("log", "w+"), *maps = fopen("/proc/self/maps", "r");
        fputs("intact", log), fflush(log), rewind(log);
        try { fail(3); } catch (int) {}
        for (int c; (c = getc(maps)) != EOF;) putchar(c);
        return dlsym(RTLD_DEFAULT, "unw_backtrace") != NULL;
    }"""


@pytest.mark.parametrize("where", ["system", "own folder", "nowhere"])
def test_each_unwinder_leaves_the_program_alone(where, shop):
    shop.build("job.cc", THROWER)
    loaded = re.search(r"/\S*libunwind\.so\S*", shop.record().done.stdout).group()
    folder = shop.folder / "copy" / LIB.relative_to(RECORD.parent.parent)
    shutil.copytree(LIB, folder, ignore=shutil.ignore_patterns("libunwind*"))
    (shop.folder / "copy" / "bin").mkdir()
    if where == "own folder":
        shutil.copy(loaded, folder / "libunwind.so.8")
    elif where == "nowhere":
        (shop.folder / "libunwind.so.8").write_text("not a library")
    recorder = shutil.copy(RECORD, shop.folder / "copy" / "bin")
    recording = shop.record(recorder=recorder, env={"LD_LIBRARY_PATH": str(shop.folder)})
    maps = recording.done.stdout
    assert ("libunwind.so" in maps) == (where != "nowhere")
    assert (f"{folder}/libunwind" in maps) == (where == "own folder")
    assert [recording.functions(size) for size in (1, 2, 3)] == [
        ["fail", "main"],
        ["main"],
        ["fail", "main"],
    ]
    assert (shop.folder / "log").read_text() == "intact"


def test_the_jobs_memory_stays_flat_with_ever_new_stacks(shop):
    recording = shop.run(
        "job.c",
        """
        static long resident(void) {
            long pages;
            FILE *file = fopen("/proc/self/statm", "r");
            assert(fscanf(file, "%*d %ld", &pages) == 1);
            return pages * getpagesize();
        }
        static void branch(int depth) {
            if (!depth) { TAKE(1), gpumem_free(0, AT(1 << 20)); return; }
            branch(depth - 1);
            branch(depth - 1);
        }
        int main(void) {
            branch(15);
            long before = resident();
            branch(16);
            printf("%ld", resident() - before);
        }""",
        "-O0",
    )
    assert int(recording.done.stdout) < 512 << 10
    assert recording.one("SELECT count(DISTINCT stack_id) FROM events") == 3 << 15


def test_deep_stacks_with_long_names_make_a_small_report(shop):
    recording = shop.run(
        "job.cc",
        """
        #include <map>
        #include <string>
        #include <vector>
        typedef std::map<std::string, std::vector<std::map<std::string, std::string>>> Long;
        template <int N, class T> struct Layer {
            static NOINLINE void forward(int size) {
                if (size % 7 == N % 7)
                    Layer<N - 1, T>::forward(size);
                else
                    Layer<N - 1, T>::forward(size), getpid();
            }
        };
        template <class T> struct Layer<0, T> { static void forward(int size) { TAKE(size); } };
        static void recurse(int depth) { depth ? recurse(depth - 1) : TAKE(9); }
        int main() {
            for (int size = 1000; size < 1200; size++)
                Layer<300, Long>::forward(size), gpumem_step();
            recurse(5000);
        }""",
        "-O0",
    )
    assert recording.functions(1000) == ["Layer<...>::forward"] * 301 + ["main"]
    assert 1000 < len(recording.frames(9)) <= 1024
    run(ANALYZE, recording.path, cwd=shop.folder)
    assert (shop.folder / "run.html").stat().st_size < 2_000_000


def test_redaction_covers_native_frames(shop):
    recording = shop.run("job.cc", INLINED)
    outputs = ["--folded", "folded", "--json", "json", "--save-db", "saved"]
    run(ANALYZE, "--redact", *outputs, recording.path, cwd=shop.folder)
    assert "store::Cache::fill (job.cc:" in (shop.folder / "folded").read_text()
    for name in ("folded", "json", "saved", "run.html"):
        assert shop.folder.name.encode() not in (shop.folder / name).read_bytes(), name


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_python_and_native_frames_take_turns(version, shop):
    shop.build("libturns.c", "void call(void (*function)(void)) { function(); getpid(); }")
    job = Path(__file__).with_name("turns_job.py")
    done = run(find_python(version), job, cwd=shop.folder, env={"PYTHONPATH": str(LIB / "python")})
    recording = shop.open()
    recorded = [
        [
            frame["function"]
            for frame in recording.stack(stack)
            if frame["kind"] == "python" or frame["owner"] == "user"
        ]
        for stack in recording.column("SELECT stack_id FROM events ORDER BY id")
    ]
    assert recorded == json.loads(done.stdout)
    native = recording.rows("SELECT function, library FROM stack_frames WHERE kind = 'native'")
    assert not [row for row in native if "PyEval" in row[0] or "gpumem-probe" in row[1]]
