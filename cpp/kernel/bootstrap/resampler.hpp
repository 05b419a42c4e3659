// Several models' measures, on the same resamples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernel/bootstrap/cells.hpp"
#include "kernel/bootstrap/cost_spread.hpp"
#include "kernel/bootstrap/resampled_curves.hpp"
#include "kernel/metrics/metric.hpp"

namespace costsweep {

// One model's curves, and what to measure on each of its resamples.
struct ResampledModel {
    std::shared_ptr<const ResampledCurves> curves;
    ResolvedScenario scenario;  // on the rows themselves
    std::vector<Measure> measures;
    std::vector<std::shared_ptr<const CostSpread>> spreads;

    std::size_t numbers() const { return measures.size() + spreads.size(); }
};

class Resampler {
public:
    // How resamples are drawn. Tests force each method. `wrong_guess` keeps too few thresholds for
    // any answer.
    enum class DrawMethod { quickest, by_rows, by_cells, wrong_guess };

    Resampler(std::shared_ptr<const SamplingUnits> units, std::vector<ResampledModel> models,
              DrawMethod method);

    std::size_t numbers() const;

    // Measures the resample of each seed. Writes each model's measures and then its spreads'
    // relative errors, or NaN for them all if its scenario cannot apply. Threads may share this.
    // Returns how many resamples needed a whole curve.
    std::size_t measure(const std::uint64_t* seeds, std::size_t count, double* out) const;

    // Returns how often each unit comes up in the resample with this seed.
    Draws draws(std::uint64_t seed) const;

private:
    // A model at fewer thresholds, which takes the cells' draws if there are cells. `long_steps`
    // lists the steps that skip thresholds.
    struct CoarseModel {
        ResampledCurves curves;
        std::vector<CostSpread> spreads;
        Indices long_steps;
    };

    class ScenarioCache;
    struct Resample;

    void plan(DrawMethod method);
    void measure(std::size_t model, Resample& resample, ScenarioCache& scenarios,
                 double* out) const;

    std::shared_ptr<const SamplingUnits> units_;
    std::vector<ResampledModel> models_;
    std::unique_ptr<const Cells> cells_;
    std::vector<CoarseModel> coarse_;  // empty if the rows are too few to gain from them
};

}  // namespace costsweep
