#include "kernel/prune/placed_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "kernel/input/tile_rows.hpp"
#include "kernel/prune/score_search.hpp"
#include "kernel/sort/radix_sort.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {
namespace {

// The search must stay in cache, and the positives are sorted on one thread.
constexpr std::size_t kMostPositives = 1 << 18;
constexpr std::size_t kRowsWorthASample = 1 << 14;

// Returns the share of positives in a sample of the rows, which must be many.
double sampled_share(const Targets& targets) {
    constexpr std::size_t kMostPlaces = 128, kRowsEach = 8;
    const std::size_t places = std::min(targets.size / 1024, kMostPlaces),
                      rows = places * kRowsEach;
    std::uint8_t labels[kMostPlaces * kRowsEach];
    for (std::size_t i = 0; i < places; ++i)
        read_labels(targets.labels, i * (targets.size / places), kRowsEach, labels + i * kRowsEach);
    return std::accumulate(labels, labels + rows, 0) / static_cast<double>(rows);
}

// Returns whether a sample shows that sorting all the rows would be quicker.
template <class Score>
bool seems_slow(const Targets& targets, const Column& scores, double greatest_share) {
    if (targets.size < kRowsWorthASample) return false;
    const double share = sampled_share(targets),
                 positives = share * static_cast<double>(targets.size);
    if (share > greatest_share || positives > kMostPositives) return true;
    // Crowded scores must search the tree, which is deep once there are many positives.
    constexpr std::size_t kDeepFrom = 2048, kSample = 96;
    if (positives < kDeepFrom) return false;
    auto sample = sample_ordered_bits<Score>(scores, targets.size, kSample);
    std::sort(sample.begin(), sample.end());
    return count_crowded<Score>(sample, false) > kSample / 3;
}

// The positive rows, as offsets within their chunks.
struct PositiveRows {
    std::vector<std::vector<std::uint16_t>> in_chunk;
    std::size_t size = 0;

    PositiveRows(const Targets& targets, std::size_t threads)
        : in_chunk(count_chunks(targets.size)) {
        parallel_for(in_chunk.size(), threads, [&](std::size_t chunk, std::size_t) {
            std::uint16_t offsets[kChunkRows], *next = offsets;
            TileOf<std::uint8_t> labels;
            for_each_tile(chunk, targets.size, [&](std::size_t begin, std::size_t rows) {
                read_labels(targets.labels, begin, rows, labels.data());
                for (const std::size_t i : TileRows(labels, rows)) {
                    *next++ = static_cast<std::uint16_t>(begin % kChunkRows + i);
                }
            });
            in_chunk[chunk].assign(offsets, next);
        });
        for (const auto& offsets : in_chunk) size += offsets.size();
    }
};

// Returns the key that would be at this index if the keys were sorted. They are overwritten.
template <class Bits>
Bits select_key(Bits* keys, std::size_t size, std::size_t index) {
    using Unsigned = std::make_unsigned_t<Bits>;
    constexpr int kDigitBits = 10;
    for (;;) {
        const auto [least, greatest] = range_of_keys(keys, size, [](Bits key) { return key; });
        if (least == greatest) return least;
        const auto offset = [from = static_cast<Unsigned>(least)](Bits key) {
            return static_cast<Unsigned>(key) - from;
        };
        const int shift = std::max(0, bit_width(offset(greatest)) - kDigitBits);
        std::uint32_t counts[1 << kDigitBits] = {};
        for_each_index(size, [&](std::size_t i) { ++counts[offset(keys[i]) >> shift]; });
        std::size_t digit = 0, kept = 0;
        while (index >= counts[digit]) index -= counts[digit++];
        for_each_index(size, [&](std::size_t i) {
            const Bits key = keys[kept] = keys[i];
            kept += offset(key) >> shift == digit;
        });
        size = kept;
    }
}

// Writes the keys of some scores, of which the first are positives', and returns how many scores
// are 0 or more. Their keys come first, since keys order only the scores of one sign. Throws
// BadValue.
template <class Score>
std::size_t write_keys(const Score* scores, std::size_t size, std::size_t positives,
                       Row<Score, false, false>* rows) {
    const auto [below_zero, bad] = vectorized([=] {
        Key<Score> negative = 0, infinite = 0;
        for (std::size_t i = 0; i < size; ++i) {
            rows[i].key = key_of(scores[i], 0);
            negative += scores[i] < 0;
            infinite += !(std::abs(scores[i]) <= std::numeric_limits<Score>::max());
        }
        return std::pair<std::size_t, bool>(negative, infinite);
    });
    if (bad) throw BadValue();
    const std::size_t others = size - below_zero;
    if (below_zero == 0 || others == 0) {
        for (std::size_t i = 0; i < positives; ++i) rows[i].key |= 1;
        return others;
    }
    for (std::size_t i = 0, first = 0; i < size; ++i) {
        const std::size_t is_below = scores[i] < 0;
        rows[first + is_below * (others + i - 2 * first)].key = key_of(scores[i], i < positives);
        first += 1 - is_below;
    }
    return others;
}

// Returns the lowest of some contiguous scores and `so_far`. Few tiles hold a new one, and the test
// for that is quicker than the search.
template <class Score>
Score lowest_of(Contiguous<Score> scores, std::size_t size, Score so_far) {
    return vectorized([=] {
        Key<Score> lower = 0;
        for (std::size_t i = 0; i < size; ++i) lower += scores[i] < so_far;
        if (lower == 0) return so_far;
        OrderedBits<Score> last = ordered_bits(so_far);
        for (std::size_t i = 0; i < size; ++i) {
            const OrderedBits<Score> bits = ordered_bits(scores[i]);
            last = bits > last ? bits : last;
        }
        return score_from<Score>(last);
    });
}

// The point at each mark, the point before it, and the last point. The marks are the positives'
// scores, and those of a few other rows, which keep every run of negatives short. The threshold of
// a point before a mark flags the right rows, but need not be a score.
template <class Score>
class Gains final : public Curve<std::int64_t> {
public:
    Gains(const Column& scores, std::size_t rows, const PositiveRows& positives,
          std::size_t threads) {
        set_marks(scores, rows, positives);
        count_slots(scores, rows, threads);
        accumulate();
    }

    std::size_t segments() const override { return points_in_.size(); }
    std::size_t points_in(std::size_t segment) const override { return points_in_[segment]; }
    double highest_threshold(std::size_t segment) const override {
        const std::size_t mark = segment * kMarksPerSegment;
        if (mark == size_) return lowest_;
        return has_negatives_before(mark) ? next_above(marks_.data()[mark]) : marks_.data()[mark];
    }
    bool has_row_costs() const override { return false; }

    void walk(std::size_t segment, const Visit& visit) const override {
        constexpr std::size_t kRoom = kBatchPoints + 40, kMarksPerBatch = kBatchPoints / 2 - 1;
        double thresholds[kRoom];
        std::int64_t tp[kRoom], fp[kRoom];
        const CurveColumns<std::int64_t> out{thresholds, tp, fp, nullptr, nullptr};
        const Score* const marks = marks_.data();
        const std::uint32_t *const tp_above = tp_above_.data(), *const fp_above = fp_above_.data();
        const std::size_t stop = std::min(size_, (segment + 1) * kMarksPerSegment);
        std::size_t mark = segment * kMarksPerSegment;
        do {
            out.set(0, {0, tp_above[mark], fp_above[2 * mark]});
            std::size_t next = 1;
            for (const std::size_t end = std::min(stop, mark + kMarksPerBatch); mark < end;
                 ++mark) {
                out.set(next, {next_above(marks[mark]), tp_above[mark], fp_above[2 * mark + 1]});
                next += fp_above[2 * mark + 1] != fp_above[2 * mark];
                out.set(next++, {marks[mark], tp_above[mark + 1], fp_above[2 * mark + 2]});
            }
            if (mark == size_ && has_negatives_before(mark)) out.set(next++, last_point());
            visit({out, next - 1});
        } while (mark < stop);
    }

    Point<std::int64_t> last_point() const {
        return {lowest_, tp_above_.data()[size_], fp_above_.back()};
    }

    // The negatives that lie strictly between two scores, and the number above them.
    struct Run {
        Score high, low;
        std::int64_t fp_above, size;
    };

    // Returns the run that a threshold lies in, or that follows it if it is a mark.
    Run run_at(double threshold) const {
        const Score* const marks = marks_.data();
        const auto next = static_cast<std::size_t>(
            std::upper_bound(marks, marks + size_, threshold, std::greater<>()) - marks);
        return {next ? marks_.data()[next - 1] : std::numeric_limits<Score>::infinity(),
                marks_.data()[next], fp_above_[2 * next],
                fp_above_[2 * next + 1] - fp_above_[2 * next]};
    }

private:
    static constexpr std::size_t kMarksPerSegment = 1 << 14;
    static constexpr std::size_t kRowsPerOtherMark = 512, kMostOtherMarks = 256;

    // Returns the next double above a finite number, which must not be -0.0.
    static double next_above(double value) {
        const auto bits = bit_cast<std::int64_t>(value);
        return bit_cast<double>(bits + (sign_of(bits) | 1));
    }

    bool has_negatives_before(std::size_t mark) const {
        return fp_above_[2 * mark + 1] != fp_above_[2 * mark];
    }

    // Sorts the marks, drops repeated ones, and counts the positives above each.
    void set_marks(const Column scores, std::size_t row_count, const PositiveRows& positives) {
        using Record = Row<Score, false, false>;
        const std::size_t others = std::min(row_count / kRowsPerOtherMark, kMostOtherMarks),
                          all = positives.size + others;
        Score* const marks = marks_.at_least(all + ScoreSearch<Score>::kWidth);
        Score* next = marks;
        for (std::size_t chunk = 0; chunk < positives.in_chunk.size(); ++chunk) {
            for (const std::size_t offset : positives.in_chunk[chunk])
                *next++ = scores.at<Score>(chunk * kChunkRows + offset);
        }
        for (const auto bits : sample_ordered_bits<Score>(scores, row_count, others))
            *next++ = score_from<Score>(bits);
        Buffer<Record> records(all), scratch;
        Record* const rows = records.data();
        const std::size_t front = write_keys(marks, all, positives.size, rows);
        std::uint32_t* const tp_above = tp_above_.at_least(all + 1);
        std::uint32_t tp = tp_above[0] = 0;
        std::size_t size = 0;
        for (const bool negative : {false, true}) {
            const std::size_t begin = negative ? front : 0, end = negative ? all : front;
            radix_sort(rows + begin, end - begin, scratch);
            Key<Score> last = 0;
            for (std::size_t i = begin; i < end; ++i) {
                const Key<Score> key = rows[i].key;
                size += std::exchange(last, key | 1) != (key | 1);
                marks[size - 1] = score_of<Score>(key, negative);
                tp_above[size] = tp += label_of(key);
            }
        }
        size_ = size;
    }

    // Counts all the rows of slot s into fp_above_[s + 1], and finds the lowest score.
    void count_slots(const Column scores, std::size_t rows, std::size_t threads) {
        struct alignas(64) Worker {
            Score lowest = std::numeric_limits<Score>::infinity();
            std::vector<std::uint32_t> counts;
        };
        const ScoreSearch<Score> search(marks_.data(), size_, rows);
        std::vector<Worker> workers(threads);
        for (Worker& worker : workers) worker.counts.resize(2 * size_ + 2);
        parallel_for(count_chunks(rows), threads, [&](std::size_t chunk, std::size_t w) {
            for_each_tile(chunk, rows, [&](std::size_t begin, std::size_t size) {
                TileOf<Score> copy;
                Column tile{scores.address(begin), scores.stride, scores.type};
                if (tile.stride != sizeof(Score)) {
                    for (std::size_t i = 0; i < size; ++i) copy[i] = tile.at<Score>(i);
                    tile = score_column(copy.data());
                }
                TileOf<std::uint32_t> slots;
                search.find({tile.data}, size, slots, scores, begin + size, rows);
                std::uint32_t* const counts = workers[w].counts.data() + 1;
                COSTSWEEP_UNROLL(4)
                for (std::size_t i = 0; i < size; ++i) ++counts[slots[i]];
                workers[w].lowest = lowest_of<Score>({tile.data}, size, workers[w].lowest);
            });
        });
        fp_above_ = std::move(workers[0].counts);
        for (const Worker& worker : workers) {
            for (std::size_t i = 0; i < worker.counts.size(); ++i) fp_above_[i] += worker.counts[i];
            lowest_ = std::min<double>(lowest_, worker.lowest);
        }
    }

    // Turns the slots' counts into running counts of negatives, and counts each segment's points.
    void accumulate() {
        const std::uint32_t* const tp_above = tp_above_.data();
        std::uint32_t* const slots = fp_above_.data() + 1;
        std::uint32_t fp = 0;
        std::size_t mark = 0;
        do {
            const std::size_t end = std::min(size_, mark + kMarksPerSegment);
            points_in_.push_back(vectorized([=] {
                std::uint32_t points = 0, has_changed = 0;
                for (std::size_t i = mark; i < end; ++i) {
                    const std::uint32_t positives = tp_above[i + 1] - tp_above[i];
                    has_changed += slots[2 * i + 1] < positives;
                    points += 1 + std::uint32_t{slots[2 * i] != 0};
                }
                if (has_changed) throw BadValue();
                return points;
            }));
            for (; mark < end; ++mark) {
                const std::uint32_t before = fp + slots[2 * mark];
                fp = before + (slots[2 * mark + 1] - (tp_above[mark + 1] - tp_above[mark]));
                slots[2 * mark] = before;
                slots[2 * mark + 1] = fp;
            }
        } while (mark < size_);
        points_in_.back() += slots[2 * size_] > 0;
        slots[2 * size_] += fp;
    }

    std::size_t size_ = 0;  // the number of marks
    Buffer<Score> marks_;
    Buffer<std::uint32_t> tp_above_;       // for each mark, and then for all
    std::vector<std::uint32_t> fp_above_;  // for each slot, and then for all
    std::vector<std::size_t> points_in_;
    double lowest_ = kInfinity;
};

// The curve that place_rows returns.
template <class Score>
class PlacedRows final : public ConfusionCurve {
public:
    PlacedRows(const Targets& targets, const Column& scores, const PositiveRows& positives,
               std::size_t threads)
        : ConfusionCurve(threads),
          targets_(targets),
          scores_(scores),
          gains_(std::make_shared<Gains<Score>>(scores, targets.size, positives, threads)) {}

    Totals totals() const override { return totals_at(gains_->last_point()); }
    AnyCurve points() const override { return sort_rows(targets_, scores_, threads())->points(); }
    AnyCurve points_for(const CurveQuery&) const override { return gains_; }

    CurveAnswer answer(const CurveQuery& query) const override {
        CurveAnswer result = ConfusionCurve::answer(query);
        // No range of costs needs the hull's level end.
        if (!result.feasible_hull.empty() && !query.slopes)
            end_at_last_feasible(result.feasible_hull, query.limits);
        return result;
    }

private:
    using Bits = OrderedBits<Score>;

    // Ends the feasible hull at the last feasible threshold, which may be inside a run.
    void end_at_last_feasible(Hull& hull, const Limits& limits) const {
        if (hull.back().threshold == gains_->last_point().threshold) return;
        const auto tp = static_cast<std::int64_t>(hull.back().tp);
        const auto run = gains_->run_at(hull.back().threshold);
        if (run.size == 0) return;
        std::int64_t allowed = 0;  // of the run's rows
        for (std::int64_t too_many = run.size + 1; too_many - allowed > 1;) {
            const std::int64_t middle = (allowed + too_many) / 2;
            (limits.violated(tp, run.fp_above + middle) ? too_many : allowed) = middle;
        }
        if (allowed == 0) return;
        const auto [threshold, flagged] = lowest_threshold(run, allowed);
        if (flagged == 0) return;
        if (hull.size() > 1 && hull[hull.size() - 2].tp == hull.back().tp) hull.pop_back();
        hull.push_back(
            point_cast<double>(Point<std::int64_t>{threshold, tp, run.fp_above + flagged}));
    }

    // Returns the lowest threshold that flags at most `most` rows of a run, and how many it flags.
    std::pair<double, std::int64_t> lowest_threshold(const typename Gains<Score>::Run& run,
                                                     std::int64_t most) const {
        const std::vector<Score> scores = scores_in(run);
        Bits limit = std::numeric_limits<Bits>::max();
        if (most < run.size) {
            const Buffer<Bits> keys(scores.size());
            std::transform(scores.begin(), scores.end(), keys.data(), ordered_bits<Score>);
            limit = select_key(keys.data(), scores.size(), static_cast<std::size_t>(most));
        }
        Bits last = std::numeric_limits<Bits>::min();
        std::int64_t flagged = 0;
        for_each_index(scores.size(), [&](std::size_t i) {
            const Bits key = ordered_bits(scores[i]), is_flagged = -Bits{key < limit};
            last = std::max<Bits>(
                last, (key & is_flagged) | (std::numeric_limits<Bits>::min() & ~is_flagged));
            flagged -= is_flagged;
        });
        return {score_from<Score>(last), flagged};
    }

    std::vector<Score> scores_in(const typename Gains<Score>::Run& run) const {
        std::vector<std::vector<Score>> by_worker(threads());
        by_worker[0].reserve(static_cast<std::size_t>(run.size));
        parallel_for(count_chunks(targets_.size), threads(), [&](std::size_t chunk, std::size_t w) {
            for_each_tile(chunk, targets_.size, [&](std::size_t begin, std::size_t size) {
                TileOf<std::uint32_t> inside;
                const auto is_inside = [high = run.high, low = run.low](Score score) -> Key<Score> {
                    return (score < high) & (score > low);
                };
                scores_.prefetch(std::min(begin + 2 * size, targets_.size),
                                 std::min(begin + 3 * size, targets_.size));
                const bool has_any = vectorized([&, scores = scores_] {
                    Key<Score> any = 0;
                    scores.scan<Score>(begin, size,
                                       [&](std::size_t, Score score) { any += is_inside(score); });
                    if (!any) return false;
                    scores.scan<Score>(begin, size, [&](std::size_t i, Score score) {
                        inside[i] = static_cast<std::uint32_t>(is_inside(score));
                    });
                    return true;
                });
                if (!has_any) return;
                for (const std::size_t i : TileRows(inside, size, 1, 1))
                    by_worker[w].push_back(scores_.at<Score>(begin + i));
            });
        });
        std::vector<Score>& all = by_worker[0];
        for (std::size_t w = 1; w < by_worker.size(); ++w)
            all.insert(all.end(), by_worker[w].begin(), by_worker[w].end());
        if (all.size() != static_cast<std::size_t>(run.size)) throw BadValue();
        return std::move(all);
    }

    Targets targets_;
    Column scores_;
    std::shared_ptr<const Gains<Score>> gains_;
};

template <class Score>
CurvePointer place(const Targets& targets, const Column& scores, double greatest_share,
                   std::size_t threads) {
    if (seems_slow<Score>(targets, scores, greatest_share)) return nullptr;
    const PositiveRows positives(targets, threads);
    if (positives.size > 2 * kMostPositives ||
        static_cast<double>(positives.size) > greatest_share * static_cast<double>(targets.size)) {
        return nullptr;
    }
    return std::make_shared<PlacedRows<Score>>(targets, scores, positives, threads);
}

}  // namespace

CurvePointer place_rows(const Targets& targets, const Column& scores, double greatest_share,
                        std::size_t threads) {
    if (targets.weights || targets.costs || targets.size == 0 ||
        targets.size >= std::numeric_limits<std::uint32_t>::max()) {
        return nullptr;
    }
    const auto of_type = scores.type == Type::f32 ? place<float> : place<double>;
    return of_type(targets, scores, greatest_share, useful_threads(threads, targets.size));
}

CurvePointer place_or_sort_rows(const Targets& targets, const Column& scores, std::size_t threads) {
    constexpr double kBeatsSorting = 0.28;
    const CurvePointer placed = place_rows(targets, scores, kBeatsSorting, threads);
    return placed ? placed : sort_rows(targets, scores, threads);
}

}  // namespace costsweep
