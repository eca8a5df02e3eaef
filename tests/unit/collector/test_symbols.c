#include "recorder/collector/symbols.h"
#include "schemas/owner.h"
#include "tests/unit/unit.h"

static void symbols_get_short_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"serve.constprop.0.cold", "serve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"_Znwm", "operator new"},
        {"_Znam", "operator new[]"},
        {"_ZN5Cache4fillEi.isra.0", "Cache::fill"},
        {"_ZN5CacheD2Ev", "Cache::~Cache"},
        {"_ZNK5CacheclEi", "Cache::operator()"},
        {"_ZNK5CacheltERKS_", "Cache::operator<"},
        {"_ZNK5CachecvbEv", "Cache::operator bool"},
        {"_ZlsIiEvR5CacheT_", "operator<<<int>"},
        {"_Z4makeIfEPT_m", "make<float>"},
        {"_ZN12_GLOBAL__N_14growEv", "(anonymous namespace)::grow"},
        {"_ZNK4Node4nameB5cxx11Ev", "Node::name"},
        {"_ZZNK5Cache3runEvENKUliE_clEi", "Cache::run::{lambda(int)#1}::operator()"},
        {"_ZThn8_N5Cache4fillEi", "Cache::fill"},
        {"_ZNSt6vectorIS_IiSaIiEESaIS1_EE7reserveEm", "std::vector<...>::reserve"},
    };
    for (size_t i = 0; i < GM_COUNT(cases); i++) {
        GM_AUTO(gm_free) char *name = gm_symbol_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void native_frames_have_owners(void **state)
{
    (void)state;
    static const struct {
        const char *library, *file, *function;
        enum gm_owner owner;
    } cases[] = {
        {"/srv/app", "/src/main.cc", "main", GM_OWNER_USER},
        {"/srv/app", "", "serve", GM_OWNER_USER},
        {"/srv/app", "/src/util.cu", "cudaCheckedAlloc", GM_OWNER_USER},
        {"/srv/lib/libmodel.so", "/src/model.cc", "Model::run", GM_OWNER_USER},
        {"/srv/app", "", "cudaMalloc", GM_OWNER_FRAMEWORK},
        {"/srv/app", "/usr/include/c++/12/bits/vector.tcc", "reserve", GM_OWNER_FRAMEWORK},
        {"/srv/app", "", "std::vector<...>::reserve", GM_OWNER_FRAMEWORK},
        {"/srv/app", "/usr/include/eigen3/Eigen/Core", "Eigen::resize", GM_OWNER_LIBRARY},
        {"/opt/libtorch/lib/libtorch_cpu.so", "", "mkl_blas_sgemm", GM_OWNER_FRAMEWORK},
        {"/lib/x86_64-linux-gnu/libc.so.6", "./stdlib/msort.c", "qsort", GM_OWNER_FRAMEWORK},
        {"/usr/lib64/libucp.so.0", "", "ucp_init", GM_OWNER_LIBRARY},
        {"/srv/deps/libnccl.so.2", "", "ncclCommInitRank", GM_OWNER_LIBRARY},
        {"/env/lib/python3.11/site-packages/faiss/_swigfaiss.so", "", "alloc", GM_OWNER_LIBRARY},
        {"/env/lib/python3.11/site-packages/cupy/cuda/memory.so", "", "alloc", GM_OWNER_FRAMEWORK},
        {"/env/lib/python3.11/lib-dynload/_ctypes.so", "/b/callproc.c", "call", GM_OWNER_PYTHON},
    };
    for (size_t i = 0; i < GM_COUNT(cases); i++)
        assert_int_equal(gm_owner_of_native(cases[i].library, cases[i].file, cases[i].function),
                         cases[i].owner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_get_short_names),
        cmocka_unit_test(native_frames_have_owners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
