//! Turns a GIF or a WebP image into a PNG, which is the one format that every judge that takes images reads.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::webp::WebPDecoder;
use image::error::{LimitError, LimitErrorKind};
use image::{
    AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageError, ImageFormat, ImageResult, RgbaImage,
    imageops,
};

/// Providers scale a larger image down themselves.
const MAX_SIDE: u32 = 1536;
/// An animation is shown as a square of frames, with at most this many along a side.
const MAX_COLUMNS: u32 = 3;
/// These two bound the memory and the time that a small file can ask for.
const MAX_PIXELS: u64 = 25_000_000;
const MAX_PIXELS_OF_ALL_FRAMES: u64 = 1_000_000_000;

pub struct Picture {
    pub png: Vec<u8>,
    /// What the judge must know to understand the picture. It is empty for a still image.
    pub caption: String,
}

/// `format` is `gif` or `webp`. An error if the file is broken, or is past the limits.
pub fn convert(format: &str, bytes: &[u8]) -> ImageResult<Picture> {
    let (mut count, mut pixels, mut millis) = (0, 0, 0);
    for frame in frames(format, bytes)? {
        let frame = frame?;
        let (numerator, denominator) = frame.delay().numer_denom_ms();
        count += 1;
        millis += u64::from(numerator / denominator.max(1));
        pixels += u64::from(frame.buffer().width()) * u64::from(frame.buffer().height());
        check_limit(pixels, MAX_PIXELS_OF_ALL_FRAMES)?;
    }
    let shown = count.min(MAX_COLUMNS * MAX_COLUMNS);
    let columns = (1..MAX_COLUMNS).find(|columns| columns * columns >= shown).unwrap_or(MAX_COLUMNS);
    // The chosen frames are evenly spaced, and include the first and the last.
    let chosen: Vec<u64> =
        (0..u64::from(shown)).map(|at| at * u64::from(count - 1) / u64::from(shown.max(2) - 1)).collect();
    let mut tiles = Vec::new();
    let mut size = (0, 0);
    for (number, frame) in (0..).zip(frames(format, bytes)?) {
        if chosen.contains(&number) {
            let frame = frame?.into_buffer();
            size = frame.dimensions();
            tiles.push(fitted(frame, MAX_SIDE / columns));
        }
    }
    let mut png = Vec::new();
    grid(&tiles, columns).write_to(&mut Cursor::new(&mut png), ImageFormat::Png)?;
    let (width, height) = size;
    let caption = if count > 1 {
        format!(
            "[an animation of {count} frames, {width} by {height} pixels, {millis} ms long; {shown} frames are shown in order, row by row]"
        )
    } else {
        String::new()
    };
    Ok(Picture { png, caption })
}

fn frames<'a>(format: &str, bytes: &'a [u8]) -> ImageResult<Frames<'a>> {
    let check_size =
        |(width, height): (u32, u32)| check_limit(u64::from(width) * u64::from(height), MAX_PIXELS);
    if format == "gif" {
        let mut decoder = GifDecoder::new(Cursor::new(bytes))?;
        check_size(decoder.dimensions())?;
        decoder.set_limits(image::Limits::default())?;
        return Ok(decoder.into_frames());
    }
    let decoder = WebPDecoder::new(Cursor::new(bytes))?;
    check_size(decoder.dimensions())?;
    if decoder.has_animation() {
        return Ok(decoder.into_frames());
    }
    let still = image::Frame::new(DynamicImage::from_decoder(decoder)?.into_rgba8());
    Ok(Frames::new(Box::new(std::iter::once(Ok(still)))))
}

fn check_limit(pixels: u64, limit: u64) -> ImageResult<()> {
    if pixels > limit {
        return Err(ImageError::Limits(LimitError::from_kind(LimitErrorKind::DimensionError)));
    }
    Ok(())
}

fn fitted(frame: RgbaImage, side: u32) -> RgbaImage {
    if frame.width().max(frame.height()) <= side {
        return frame;
    }
    DynamicImage::from(frame).thumbnail(side, side).into_rgba8()
}

/// The tiles in rows, with a gap between them.
fn grid(tiles: &[RgbaImage], columns: u32) -> RgbaImage {
    const GAP: u32 = 4;
    let (width, height) = tiles.first().map_or((0, 0), RgbaImage::dimensions);
    let rows = u32::try_from(tiles.len()).unwrap_or(0).div_ceil(columns);
    let [across, down] =
        [(width, columns), (height, rows)].map(|(side, count)| ((side + GAP) * count).saturating_sub(GAP));
    let mut grid = RgbaImage::new(across, down);
    for (at, tile) in (0..).zip(tiles) {
        let (left, top) = (at % columns * (width + GAP), at / columns * (height + GAP));
        imageops::replace(&mut grid, tile, left.into(), top.into());
    }
    grid
}
