// The ROC curve as a stream of points, one for each threshold, highest threshold first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

namespace costsweep {

// What is flagged at one threshold. Count is std::int64_t, or double when rows have weights.
template <class Count>
struct Point {
    double threshold = std::numeric_limits<double>::infinity();
    Count tp = 0, fp = 0;
    double saved = 0,
           spent = 0;  // with per-row costs: the flagged positives' and negatives' stakes
};

// Points as columns. `saved` and `spent` are null without per-row costs.
template <class Count>
struct Columns {
    double* thresholds;
    Count *tp, *fp;
    double *saved, *spent;

    Point<Count> operator[](std::size_t i) const {
        return {thresholds[i], tp[i], fp[i], saved ? saved[i] : 0, spent ? spent[i] : 0};
    }
    void set(std::size_t i, const Point<Count>& point) const {
        thresholds[i] = point.threshold;
        tp[i] = point.tp;
        fp[i] = point.fp;
        if (saved) saved[i] = point.saved;
        if (spent) spent[i] = point.spent;
    }
    Columns from(std::size_t i) const {
        return {thresholds + i, tp + i, fp + i, saved ? saved + i : nullptr,
                spent ? spent + i : nullptr};
    }
};

inline constexpr std::size_t kBatchPoints = 512;

// New points at 1 to `size`, which is at least 1. Index 0 holds the counts before them.
template <class Count>
struct Batch : Columns<Count> {
    std::size_t size;
};

// The points after "flag nobody", in stretches that can be walked at the same time.
template <class Count>
class Curve {
public:
    using Visit = std::function<void(const Batch<Count>&)>;

    virtual ~Curve() = default;
    virtual std::size_t stretches() const = 0;
    virtual std::size_t points_in(std::size_t stretch) const = 0;
    virtual void walk(std::size_t stretch, const Visit& visit) const = 0;
    virtual bool has_row_costs() const = 0;

    // Every point, "flag nobody" included.
    std::size_t size() const {
        std::size_t points = 1;
        for (std::size_t stretch = 0; stretch < stretches(); ++stretch) {
            points += points_in(stretch);
        }
        return points;
    }
};

}  // namespace costsweep
