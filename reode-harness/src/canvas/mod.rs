//! Workflows drawn on a canvas, whose ports map to the engine's slots.
