#include "kernel/compare/widest_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

void include_pair(const float* one, const float* other, std::size_t resamples, float* widest) {
    constexpr std::size_t kLanes = 32;
    constexpr float kLeastDeviation = 1e-5f;
    float squares[kLanes] = {};
    const auto square = [=](std::size_t i) { return (one[i] - other[i]) * (one[i] - other[i]); };
    std::size_t done = 0;
    for (; done + kLanes <= resamples; done += kLanes) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) squares[lane] += square(done + lane);
    }
    for (; done < resamples; ++done) squares[0] += square(done);
    const float deviation =
        std::sqrt(std::accumulate(squares, squares + kLanes, 0.0f) / static_cast<float>(resamples));
    if (!(deviation > kLeastDeviation)) return;
    const float scale = 1 / deviation;
    for (std::size_t i = 0; i < resamples; ++i)
        widest[i] = std::max(widest[i], std::abs(one[i] - other[i]) * scale);
}

}  // namespace

std::vector<float> widest_gaps(const float* errors, std::size_t models, std::size_t resamples) {
    constexpr std::size_t kBlock = 4;  // so many models stay in cache while the others go by
    std::vector<float> widest(resamples);
    StepCounter steps;
    for (std::size_t first = 0; first < models; first += kBlock) {
        for (std::size_t other = first + 1; other < models; ++other) {
            steps.add(resamples);
            vectorized([=, out = widest.data()] {
                for (std::size_t one = first; one < std::min(first + kBlock, other); ++one)
                    include_pair(errors + one * resamples, errors + other * resamples, resamples,
                                 out);
            });
        }
    }
    return widest;
}

}  // namespace costsweep
