// Convolutions of stride 1 by minimal filtering: of 3 by 3 taps with 16 products in place of 36, and of 5 taps along
// time with 8 in place of 20. The arguments are those of `convolve` and `convolve_weights_backward`.
#include "band.h"
#include "filters.h"

namespace {

constexpr long TILES_AT_ONCE = 96;

// A matrix `[rows, whole vectors]` for each point.
struct Planes {
  const long width, size;
  const Buffer buffer;

  Planes(long points, long rows, long columns)  // a cache line apart, or a tile's points would share a set of the cache
      : width(divide_up(columns, LANES) * LANES), size(rows * width + 16), buffer(points * size) {}

  float* at(long point, long row = 0) const { return buffer.data() + point * size + row * width; }
};

template <class Down, class Across>
struct Tiling {
  static constexpr int WIDE = Across::POINTS, POINTS = Down::POINTS * WIDE;

  // The part of a tile that lies within the output, and where its patch of the input begins.
  struct Tile {
    const float* patch;
    long output, height, width;
  };

  const Window window;
  const Frame frame{by_tiles(window), TILES_AT_ONCE};  // its outputs are tiles
  const long channels = window.channels, features = window.features;
  const double work = frame.work;

  static Window by_tiles(Window window) {
    const auto tiled = [](const Axis& axis, long outputs, long points) {
      return Axis{axis.size, divide_up(axis.outputs, outputs), points, outputs, 1, axis.padding};
    };
    window.down = tiled(window.down, Down::OUTPUTS, Down::POINTS);
    window.across = tiled(window.across, Across::OUTPUTS, Across::POINTS);
    return window;
  }

  // Calls `task(tiles, count, inputs)` for a few tiles of `lines` at a time, with their inputs at the points.
  template <class Task>
  void for_tiles(const float* images, Range lines, Task task) const {
    Band band(frame, lines);
    band.read(images);
    std::vector<Tile> tiles;
    tiles.reserve(band.corners.size());
    for (long line = lines.first; line < lines.stop; line++) {
      const long y = line % frame.down.outputs * Down::OUTPUTS;
      const long start = window.output_at(line / frame.down.outputs * window.down.outputs + y);
      for (long x = 0; x < window.across.outputs; x += Across::OUTPUTS)
        tiles.push_back({&band.values[band.corners[tiles.size()]], start + x * features, window.down.outputs - y,
                         window.across.outputs - x});
    }
    const long groups = divide_up(tiles.size(), TILES_AT_ONCE), line = frame.line, step = channels;
    const Planes inputs(POINTS, divide_up(tiles.size(), groups), channels);
    for (long group = 0; group < groups; group++) {
      const Range some = share(group, groups, tiles.size());
      for (long t = 0; t < some.size(); t++) {
        const float* from = tiles[some.first + t].patch;
        float* to = inputs.at(0, t);
        for (long c = 0; c < step; c += LANES)
          mix_tile<Down::INPUT, Across::INPUT, FORTH>(
              [&](int i, int j) { return load(from + i * line + j * step + c); },
              [&](int i, int j, Vector x) { store(to + (i * WIDE + j) * inputs.size + c, x); });
      }
      task(&tiles[some.first], some.size(), inputs);
    }
  }

  static std::vector<Right> blanks(long depth, Range part) {
    std::vector<Right> matrices;
    for (int point = 0; point < POINTS; point++) matrices.emplace_back(depth, divide_up(part.size(), LANES) * LANES);
    return matrices;
  }

  long weight_at(int i, int j, long channel) const { return ((i * Across::TAPS + j) * channels + channel) * features; }

  std::vector<Right> weights_at_points(const Threads& threads, const float* w, Range part) const {
    std::vector<Right> weights = blanks(channels, part);
    const long workers = threads.worth(MOVE * POINTS * channels * part.size());
    threads.run(workers, workers, [&](long worker) {
      for (auto [c, stop] = share(worker, workers, channels); c < stop; c++)
        for (long f = 0, channel = c; f < part.size(); f += LANES) {
          const long place = weights[0].place(channel, f);
          mix_tile<Down::WEIGHT, Across::WEIGHT, FORTH>(
              [&](int i, int j) { return load(w + weight_at(i, j, channel) + part.first + f, part.size() - f); },
              [&](int i, int j, Vector x) { store(weights[i * WIDE + j].data() + place, x); });
        }
    });
    return weights;
  }

  void convolve(const Call& call) const {
    const Array &x = call.inputs[0], &w = call.inputs[1], &bias = call.inputs[2], &y = call.outputs[0];
    const long workers = call.threads.worth(work), bands = divide_up(frame.lines(), frame.lines_per_band);
    const long parts = feature_parts(frame, bands, workers), line = window.output_at(1), step = features;
    std::vector<std::vector<Right>> weights;
    for (long part = 0; part < parts; part++)
      weights.push_back(weights_at_points(call.threads, w.data, share(part, parts, features, PANEL)));
    call.threads.run(bands * parts, workers, [&](long task) {
      const Range part = share(task % parts, parts, features, PANEL), lines = share(task / parts, bands, frame.lines());
      for_tiles(x.data, lines, [&](const Tile* tiles, long count, const Planes& inputs) {
        const Planes sums(POINTS, count, part.size());
        const std::vector<Right>& own = weights[task % parts];
        for (int p = 0; p < POINTS; p++)
          multiply({{inputs.at(p), inputs.width}, count}, own[p], {sums.at(p), sums.width}, Mode::SET);
        for (long t = 0; t < count; t++)
          for (long f = part.first; f < part.stop; f += LANES) {
            const Tile tile = tiles[t];
            const Vector offset = load(bias.data + f, part.stop - f);
            const float* from = sums.at(0, t) + f - part.first;
            float* to = y.data + tile.output + f;
            mix_tile<Down::OUTPUT, Across::OUTPUT, BACK>(
                [&](int i, int j) { return load(from + (i * WIDE + j) * sums.size); },
                [&](int i, int j, Vector z) {
                  if (i < tile.height && j < tile.width) store(to + i * line + j * step, z + offset, part.stop - f);
                });
          }
      });
    });
  }

  // The gradient of the outputs of `tiles`, at the points.
  std::vector<Right> slopes_at_points(const float* d_y, const Tile* tiles, long count, Range part) const {
    std::vector<Right> slopes = blanks(count, part);
    const long line = window.output_at(1), step = features;
    for (long t = 0; t < count; t++)
      for (long f = 0; f < part.size(); f += LANES) {
        const Tile tile = tiles[t];
        const float* from = d_y + tile.output + part.first + f;
        const long place = slopes[0].place(t, f);
        mix_tile<Down::OUTPUT, Across::OUTPUT, FORTH>(
            [&](int i, int j) {
              return i < tile.height && j < tile.width ? load(from + i * line + j * step, part.size() - f) : Vector{};
            },
            [&](int i, int j, Vector z) { store(slopes[i * WIDE + j].data() + place, z); });
      }
    return slopes;
  }

  void weights_backward(const Call& call) const {
    const Array &x = call.inputs[0], &d_y = call.inputs[1], &d_w = call.outputs[0], &d_bias = call.outputs[1];
    const PartialSums sums(d_w, d_bias, frame.lines() / frame.lines_per_band / 2);
    const long workers = call.threads.worth(work), parts = feature_parts(frame, sums.count(), workers);
    call.threads.run(sums.count() * parts, workers, [&](long task) {
      const long sum = task / parts;
      const Range all = share(sum, sums.count(), frame.lines()), part = share(task % parts, parts, features, PANEL);
      const Planes totals(POINTS, channels + 1, part.size());  // the last row is for the bias
      constexpr int ONES = WIDE + 1;                           // the point at which a tile's outputs are summed
      Mode mode = Mode::SET;
      for (long band = 0, bands = divide_up(all.size(), frame.lines_per_band); band < bands; band++) {
        const Range own = share(band, bands, all.size()), lines{all.first + own.first, all.first + own.stop};
        for_tiles(x.data, lines, [&](const Tile* tiles, long count, const Planes& inputs) {
          const std::vector<Right> slopes = slopes_at_points(d_y.data, tiles, count, part);
          for (int p = 0; p < POINTS; p++)
            multiply({{inputs.at(p), 1}, channels, inputs.width}, slopes[p], {totals.at(p), totals.width}, mode);
          if (d_bias.size) sum_columns(slopes[ONES], totals.at(ONES, channels), mode);
          mode = Mode::ADD;
        });
      }
      if (d_bias.size) std::copy_n(totals.at(ONES, channels), part.size(), sums.bias(sum) + part.first);
      float* to = sums.weights(sum) + part.first;
      for (long c = 0; c < channels; c++)
        for (long f = 0; f < part.size(); f += LANES)
          mix_tile<Down::WEIGHT, Across::WEIGHT, BACK>(
              [&](int i, int j) { return load(totals.at(i * WIDE + j, c) + f); },
              [&](int i, int j, Vector z) { store(to + weight_at(i, j, c) + f, z, part.size() - f); });
    });
    sums.add_up();
  }
};

}  // namespace

void winograd(const Call& call) {
  const Window window(call.inputs[0], call.outputs[0], call.options);
  if (window.down.taps == 1) Tiling<OneOfOne, FourOfFive>{window}.convolve(call);
  else Tiling<TwoOfThree, TwoOfThree>{window}.convolve(call);
}

void winograd_weights_backward(const Call& call) {
  Tiling<TwoOfThree, TwoOfThree>{{call.inputs[0], call.inputs[1], call.options}}.weights_backward(call);
}
