// c = a @ b in tf32 on row-major fp32 matrices, as CUTLASS's builders make it for Hopper, in several tile shapes.
#include <cutlass/cutlass.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace {

using namespace cute;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor;

// wgmma reads tf32 from shared memory only with K innermost, which b lacks. So this computes c.T = b.T @ a.T, whose
// left operand CUTLASS passes through registers.
template <class Tile, class Cluster, class Schedule, class EpilogueSchedule>
int gemm(const float *a, const float *b, float *c, int m, int n, int k, int multiprocessors, cudaStream_t stream) {
    namespace epilogue = cutlass::epilogue::collective;
    namespace mainloop = cutlass::gemm::collective;
    using Epilogue = typename epilogue::CollectiveBuilder<Sm90, OpClassTensorOp, Tile, Cluster,
                                                          epilogue::EpilogueTileAuto, float, float, void, ColumnMajor,
                                                          4, float, ColumnMajor, 4, EpilogueSchedule>::CollectiveOp;
    using Stages = mainloop::StageCountAutoCarveout<static_cast<int>(sizeof(typename Epilogue::SharedStorage))>;
    using Mainloop =
        typename mainloop::CollectiveBuilder<Sm90, OpClassTensorOp, float, ColumnMajor, 4, float, ColumnMajor, 4, float,
                                             Tile, Cluster, Stages, Schedule>::CollectiveOp;
    using Kernel = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int>, Mainloop, Epilogue>;
    using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

    auto n_innermost = make_stride(_1{}, int64_t{n}, int64_t{0});
    auto k_innermost = make_stride(int64_t{k}, _1{}, int64_t{0});
    typename Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                       {n, m, k},
                                       {b, n_innermost, a, k_innermost},
                                       {{1.0F, 0.0F}, nullptr, n_innermost, c, n_innermost}};
    arguments.hw_info.sm_count = multiprocessors;
    if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess || Gemm::get_workspace_size(arguments) > 0)
        return static_cast<int>(cutlass::Status::kErrorNotSupported);
    return static_cast<int>(Gemm{}.run(arguments, nullptr, stream));
}

using Cooperative = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using CooperativeEpilogue = cutlass::epilogue::TmaWarpSpecializedCooperative;
using Pingpong = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
using PingpongEpilogue = cutlass::epilogue::TmaWarpSpecialized;

const struct {
    const char *name;
    int (*run)(const float *, const float *, float *, int, int, int, int, cudaStream_t);
} SHAPES[] = {
    {"128x256x32", gemm<Shape<_128, _256, _32>, Shape<_2, _1, _1>, Cooperative, CooperativeEpilogue>},
    {"128x128x32", gemm<Shape<_128, _128, _32>, Shape<_2, _1, _1>, Cooperative, CooperativeEpilogue>},
    {"64x64x32", gemm<Shape<_64, _64, _32>, Shape<_1, _1, _1>, Pingpong, PingpongEpilogue>},
};

} // namespace

// Null past the last.
extern "C" const char *shape_name(unsigned shape) {
    return shape < std::size(SHAPES) ? SHAPES[shape].name : nullptr;
}

// Gives a cutlass::Status, which is 0 for success.
extern "C" int run_shape(unsigned shape, const float *a, const float *b, float *c, int m, int n, int k,
                         int multiprocessors, cudaStream_t stream) {
    return SHAPES[shape].run(a, b, c, m, n, k, multiprocessors, stream);
}
