#include "kernel/bootstrap/resampler.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "kernel/bootstrap/pilot.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::int64_t kRowsWorthAPlan = 512, kRowsWorthCells = 1 << 15;
constexpr std::size_t kThresholdsWorthPilots = 256;

// A resample's curve that skips thresholds. If one of those could change an answer, it asks the
// whole curve of the same resample.
class CoarseCurve final : public ConfusionCurve {
public:
    CoarseCurve(CurvePointer coarse, const Indices& long_steps, const std::vector<ByClass>& refunds,
                std::function<CurvePointer()> whole)
        : ConfusionCurve(1),
          coarse_(std::move(coarse)),
          long_steps_(long_steps),
          refunds_(refunds),
          whole_(std::move(whole)) {}

    Totals totals() const override { return coarse_->totals(); }
    AnyCurve points() const override { return whole_()->points(); }

    CurveAnswer answer(const CurveQuery& query) const override {
        if (can_prune(query)) {
            CurveAnswer coarse_answer = coarse_->answer(query);
            if (is_settled(query, coarse_answer)) return coarse_answer;
        }
        return whole_()->answer(query);
    }

private:
    bool is_settled(const CurveQuery& query, const CurveAnswer& coarse_answer) const {
        const PruningBound bound(
            query, coarse_answer.best ? Hull{*coarse_answer.best} : coarse_answer.feasible_hull);
        const AnyCurve points = coarse_->points();
        return std::none_of(long_steps_.begin(), long_steps_.end(), [&](std::uint32_t i) {
            return bound.admits(point_of(points, i - 1), point_of(points, i),
                                refunds_.empty() ? ByClass{} : refunds_[i] - refunds_[i - 1]);
        });
    }

    CurvePointer coarse_;
    const Indices& long_steps_;
    const std::vector<ByClass>& refunds_;
    std::function<CurvePointer()> whole_;
};

// Returns the thresholds that a model's measures are likely to need. `pilots` are drawn when they
// are first needed.
Indices thresholds_for(const ResampledModel& model, const SamplingUnits& units,
                       Resampler::DrawMethod method, std::vector<Draws>& pilots) {
    const ResampledCurves& curves = *model.curves;
    const auto count = static_cast<std::uint32_t>(curves.thresholds());
    const bool too_few =
        method == Resampler::DrawMethod::quickest && count < kThresholdsWorthPilots;
    Indices kept{0, count - 1};
    for (const auto& spread : model.spreads)
        kept.push_back(curves.position_of(spread->threshold()));
    for (const Measure& measure : model.measures) {
        if (measure.threshold) {
            kept.push_back(curves.position_of(*measure.threshold));
        } else if (!measure.can_prune || curves.has_rule() || too_few) {
            return first_indices(count);
        } else if (method == Resampler::DrawMethod::wrong_guess) {
            kept.push_back(count / 2);
        } else {
            if (pilots.empty()) pilots = draw_pilots(units);
            const Indices likely =
                likely_thresholds(curves, pilots, model.scenario, measure.criterion);
            kept.insert(kept.end(), likely.begin(), likely.end());
        }
    }
    stable_sort_with_checks(kept.begin(), kept.end(), std::less<>());
    kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
    return kept;
}

}  // namespace

Resampler::Resampler(std::shared_ptr<const SamplingUnits> units, std::vector<ResampledModel> models,
                     DrawMethod method)
    : units_(std::move(units)), models_(std::move(models)) {
    for (const ResampledModel& model : models_) {
        bool same_units = model.curves->units() == units_->count();
        for (const auto& spread : model.spreads) same_units &= spread->units() == units_->count();
        if (!same_units) throw std::invalid_argument("these are other rows");
    }
    const auto rows = std::max(units_->draws(), static_cast<std::int64_t>(units_->rows()));
    if (method == DrawMethod::quickest && rows < kRowsWorthAPlan) method = DrawMethod::by_rows;
    if (method != DrawMethod::by_rows && !models_.empty()) plan(method);
}

void Resampler::plan(DrawMethod method) {
    std::vector<Indices> thresholds;
    std::vector<DrawnSums> sums;
    std::vector<Draws> pilots;
    bool can_group = units_->are_rows() &&
                     (method != DrawMethod::quickest || units_->draws() >= kRowsWorthCells);
    for (const ResampledModel& model : models_) {
        thresholds.push_back(thresholds_for(model, *units_, method, pilots));
        for (DrawnSums& each : ResampledCurves(*model.curves, thresholds.back(), nullptr).sums()) {
            sums.push_back(std::move(each));
        }
        can_group &= !model.curves->has_rule();
    }
    pilots.clear();
    if (can_group) cells_ = std::make_unique<Cells>(*units_, sums);
    const Grouping apart{units_->count(), units_->count(), {}};
    const Grouping& grouping = cells_ ? cells_->grouping() : apart;
    for (std::size_t i = 0; i < models_.size(); ++i) {
        const Indices& kept = thresholds[i];
        coarse_.push_back({{*models_[i].curves, kept, &grouping}, {}, {}});
        for (const auto& spread : models_[i].spreads)
            coarse_[i].spreads.emplace_back(*spread, grouping);
        for (std::uint32_t step = 1; step < kept.size(); ++step) {
            if (kept[step] > kept[step - 1] + 1) coarse_[i].long_steps.push_back(step);
        }
    }
}

std::size_t Resampler::numbers() const {
    std::size_t count = 0;
    for (const ResampledModel& model : models_) count += model.numbers();
    return count;
}

Draws Resampler::draws(std::uint64_t seed) const {
    Random random(seed);
    return cells_ ? cells_->draw_units(random, cells_->draw(random)) : units_->draw(random);
}

// One model's scenario on each of its resamples. Resamples of a few rows often have the same
// totals, and so share one scenario.
class Resampler::ScenarioCache {
public:
    explicit ScenarioCache(const ResolvedScenario& original) : original_(original) {}

    const std::optional<ResolvedScenario>& on(const Totals& totals) {
        if (totals.weighted || totals.capacity || original_.has_row_costs()) cache_.clear();
        const auto [entry, is_new] =
            cache_.try_emplace({+totals.weight[kNegative], +totals.weight[kPositive]});
        if (is_new) entry->second = original_.for_resample(totals);
        return entry->second;
    }

private:
    const ResolvedScenario& original_;
    std::map<std::pair<double, double>, std::optional<ResolvedScenario>> cache_;
};

// One resample's draws. If they are of cells, those of the units are drawn when first needed.
struct Resampler::Resample {
    Random random;
    Draws drawn;
    std::optional<Draws> of_units;
    bool needed_whole;
};

// Each model takes a block of resamples at a time, so that both its terms and the draws stay in
// cache however many models there are.
std::size_t Resampler::measure(const std::uint64_t* seeds, std::size_t count, double* out) const {
    constexpr std::size_t kDrawsInCache = 1 << 19;
    const std::size_t block = models_.size() > 1 ? kDrawsInCache / (units_->count() + 1) + 1 : 1;
    const std::size_t width = numbers();
    std::vector<ScenarioCache> scenarios;
    for (const ResampledModel& model : models_) scenarios.emplace_back(model.scenario);
    std::size_t whole = 0;
    std::vector<Resample> resamples;
    for (std::size_t first = 0; first < count; first += block) {
        resamples.clear();
        for (std::size_t i = first; i < std::min(first + block, count); ++i) {
            Random random(seeds[i]);
            Draws drawn = cells_ ? cells_->draw(random) : units_->draw(random);
            resamples.push_back({random, std::move(drawn), {}, coarse_.empty()});
        }
        for (std::size_t model = 0, column = 0; model < models_.size(); ++model) {
            for (std::size_t i = 0; i < resamples.size(); ++i) {
                check_stop();
                measure(model, resamples[i], scenarios[model], out + (first + i) * width + column);
            }
            column += models_[model].numbers();
        }
        for (const Resample& resample : resamples) whole += resample.needed_whole;
    }
    return whole;
}

void Resampler::measure(std::size_t index, Resample& resample, ScenarioCache& scenarios,
                        double* out) const {
    const ResampledModel& model = models_[index];
    const CoarseModel* const coarse = coarse_.empty() ? nullptr : &coarse_[index];
    const Draws& drawn = resample.drawn;
    std::vector<ByClass> refunds;
    const CurvePointer curve =
        (coarse ? coarse->curves : *model.curves).curve(drawn, coarse ? &refunds : nullptr);
    const auto& scenario = scenarios.on(curve->totals());
    if (!scenario) {
        std::fill_n(out, model.numbers(), kNaN);
        return;
    }
    const auto whole = [&] {
        resample.needed_whole = true;
        if (cells_ && !resample.of_units)
            resample.of_units = cells_->draw_units(resample.random, drawn);
        return model.curves->curve(cells_ ? *resample.of_units : drawn);
    };
    std::optional<double> threshold;
    OperatingPoint point;
    for (const Measure& each : model.measures) {
        if (each.threshold) {
            if (std::exchange(threshold, each.threshold) != each.threshold)
                point = scenario->operating_point(curve->at(*threshold));
            *out++ = each.of_point(point);
        } else if (!coarse || coarse->long_steps.empty()) {
            *out++ = each.value(curve, *scenario);
        } else {
            *out++ =
                each.value(std::make_shared<CoarseCurve>(curve, coarse->long_steps, refunds, whole),
                           *scenario);
        }
    }
    for (std::size_t k = 0; k < model.spreads.size(); ++k) {
        *out++ = (coarse ? coarse->spreads[k] : *model.spreads[k]).relative_error(drawn);
    }
}

}  // namespace costsweep
