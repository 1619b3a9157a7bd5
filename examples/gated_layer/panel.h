#pragma once

// Weights are packed in panels of this many units, so that a tile reads them in order. Their
// dimensions are the unit within a panel, the input, and the panel.
inline constexpr int kPanel = 32;
