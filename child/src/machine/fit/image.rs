//! Makes an image smaller, in pixels and in bytes.
//!
//! Memory: at most four copies of [`MAX_PIXELS`] pixels of four bytes exist at a time, which is 800 MB.

use std::io::Cursor;
use std::panic;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8x3, U8x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{self, CompressionType, PngEncoder};
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat,
    ImageReader, RgbImage, RgbaImage,
};

/// The largest image that is decoded. An 8K render and a photograph of 48 megapixels are smaller.
const MAX_PIXELS: u64 = 50_000_000;
const MAX_SIDE: u32 = 65_535;

/// When an image has to be encoded anew and would be larger than this as a PNG, it becomes a JPEG,
/// unless it is transparent. Its size matters, since a client sends the image to its model again
/// with each later request.
const LOSSLESS_BYTES: usize = 1_000_000;

/// The JPEG qualities to try before an image is scaled down any further.
const JPEG_QUALITIES: [u8; 2] = [85, 65];

/// An image's longer side is not scaled below this many pixels, since the image would then show
/// nothing.
const MIN_SIDE: u32 = 32;

/// How much base64 is read to find an image's size.
const HEADER: usize = 96 * 1024;

/// The limits on an image's size.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) side: u32,
    /// The greatest length of the image's base64.
    pub(super) bytes: usize,
}

/// A width and a height, as a viewer shows the image.
pub(super) type Size = (u32, u32);

pub(super) struct Shrunk {
    pub(super) base64: String,
    pub(super) format: ImageFormat,
    pub(super) from: Size,
    pub(super) to: Size,
}

/// Why an image cannot be made smaller. `Display` gives a clause.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Unfit {
    #[error("it is not a PNG, JPEG or WebP image")]
    Format,
    #[error("its data is damaged")]
    Damaged,
    #[error("at {}x{} pixels it is too large to scale", .0.0, .0.1)]
    Pixels(Size),
    #[error("there is no room for it at any useful size")]
    NoRoom,
}

impl From<ImageError> for Unfit {
    fn from(error: ImageError) -> Self {
        if matches!(error, ImageError::Unsupported(_)) { Self::Format } else { Self::Damaged }
    }
}

/// Whether the image's header shows that no side is longer than `side`. This is fast, since no
/// pixels are decoded.
pub(super) fn is_surely_within(base64: &str, side: u32) -> bool {
    let start = &base64.as_bytes()[..base64.len().min(HEADER)];
    let size = || {
        let file = STANDARD_PAD_INDIFFERENT.decode(start).ok()?;
        Some(open(&file).ok()?.0.dimensions())
    };
    matches!(panic::catch_unwind(size), Ok(Some((width, height))) if width.max(height) <= side)
}

/// Shrinks an image to fit `bounds`. Returns `None` if it fits already. This can take seconds.
pub(super) fn shrink(base64: &str, bounds: Bounds) -> Result<Option<Shrunk>, Unfit> {
    // A panic in a decoder must fail only this image, and not end the child with all its calls.
    panic::catch_unwind(|| try_shrink(base64, bounds)).unwrap_or(Err(Unfit::Damaged))
}

fn try_shrink(base64: &str, bounds: Bounds) -> Result<Option<Shrunk>, Unfit> {
    let file = decode_base64(base64)?;
    let (mut decoder, format) = open(&file)?;
    let (width, height) = decoder.dimensions();
    let longest = width.max(height);
    if longest <= bounds.side && base64.len() <= bounds.bytes {
        return Ok(None);
    } else if longest > MAX_SIDE || u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(Unfit::Pixels((width, height)));
    } else if format == ImageFormat::Jpeg && !is_whole_jpeg(&file) {
        return Err(Unfit::Damaged);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let source = Pixels::of(DynamicImage::from_decoder(decoder)?);
    let mut side = longest.min(bounds.side);
    loop {
        let scale = |length| (f64::from(length) * f64::from(side) / f64::from(longest)).round();
        let size = [width, height].map(|length| (scale(length) as u32).max(1));
        let mut image = source.resized(size).ok_or(Unfit::Damaged)?;
        // The new file has no Exif data, so its pixels have to stand upright.
        image.apply_orientation(orientation);
        let room = bounds.bytes / 4 * 3;
        let (encoded, format) = encode(&image, format, room)?;
        if encoded.len() <= room {
            let is_turned = image.width() != size[0];
            let from = if is_turned { (height, width) } else { (width, height) };
            let to = (image.width(), image.height());
            return Ok(Some(Shrunk { base64: STANDARD.encode(encoded), format, from, to }));
        }
        side = (f64::from(side) * 0.9 * (room as f64 / encoded.len() as f64).sqrt()) as u32;
        if side < MIN_SIDE {
            return Err(Unfit::NoRoom);
        }
    }
}

/// Whether a JPEG file is complete, which means that an end marker follows its last scan. The
/// decoder does not check this, and fills a file that is cut short with grey.
fn is_whole_jpeg(mut rest: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(0xff, rest) {
        let length = match rest[at + 1..] {
            [0xd9, ..] => return true,
            // An escaped byte of a scan, a marker without a segment, or padding.
            [0x00 | 0x01 | 0xd0..=0xd8 | 0xff, ..] => 1,
            // A segment is skipped whole, since it may hold a thumbnail with its own end marker.
            [_, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => return false,
        };
        rest = rest.get(at + length..).unwrap_or_default();
    }
    false
}

/// Decodes base64 that may contain white space, since some encoders break it into lines.
fn decode_base64(base64: &str) -> Result<Vec<u8>, Unfit> {
    let decode = |text: &str| STANDARD_PAD_INDIFFERENT.decode(text);
    let joined = || base64.split_ascii_whitespace().collect::<String>();
    decode(base64).or_else(|_| decode(&joined())).map_err(|_| Unfit::Damaged)
}

/// Reads the header of an image file. The format is taken from the content and not from the MIME
/// type, since apps mislabel images.
fn open(file: &[u8]) -> Result<(impl ImageDecoder, ImageFormat), Unfit> {
    let format = image::guess_format(file)?;
    Ok((ImageReader::with_format(Cursor::new(file), format).into_decoder()?, format))
}

/// A decoded image, with eight bits for each channel.
enum Pixels {
    Opaque(RgbImage),
    Transparent(RgbaImage),
}

impl Pixels {
    fn of(image: DynamicImage) -> Self {
        if !image.color().has_alpha() {
            return Self::Opaque(image.into_rgb8());
        }
        let image = image.into_rgba8();
        // Most screenshots have an alpha channel that hides nothing.
        match image.as_raw().chunks_exact(4).all(|pixel| pixel[3] == u8::MAX) {
            true => Self::Opaque(DynamicImage::from(image).into_rgb8()),
            false => Self::Transparent(image),
        }
    }

    fn resized(&self, [width, height]: [u32; 2]) -> Option<DynamicImage> {
        Some(match self {
            Self::Opaque(image) => {
                let pixels = resize::<U8x3>(image, image.dimensions(), (width, height))?;
                RgbImage::from_raw(width, height, pixels)?.into()
            }
            Self::Transparent(image) => {
                let pixels = resize::<U8x4>(image, image.dimensions(), (width, height))?;
                RgbaImage::from_raw(width, height, pixels)?.into()
            }
        })
    }
}

fn resize<P: PixelTrait>(pixels: &[u8], from: Size, to: Size) -> Option<Vec<u8>> {
    let mut resized = vec![0; to.0 as usize * to.1 as usize * P::size()];
    let source = TypedImageRef::<P>::from_buffer(from.0, from.1, pixels).ok()?;
    let mut target = TypedImage::<P>::from_buffer(to.0, to.1, &mut resized).ok()?;
    let bicubic = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    Resizer::new().resize_typed(&source, &mut target, &bicubic).ok()?;
    Some(resized)
}

/// Encodes the image in the best quality that takes at most `room` bytes. If none does, this
/// returns the smallest file that it tried.
fn encode(
    image: &DynamicImage,
    original: ImageFormat,
    room: usize,
) -> Result<(Vec<u8>, ImageFormat), ImageError> {
    let (pixels, width, height) = (image.as_bytes(), image.width(), image.height());
    let color = ExtendedColorType::from(image.color());
    let as_png = |compression| {
        let mut file = Vec::new();
        PngEncoder::new_with_quality(&mut file, compression, png::FilterType::Adaptive)
            .write_image(pixels, width, height, color)
            .map(|()| (file, ImageFormat::Png))
    };
    if original != ImageFormat::Jpeg {
        let fast = as_png(CompressionType::Fast)?;
        if fast.0.len() <= room.min(LOSSLESS_BYTES) {
            return Ok(fast);
        } else if image.color().has_alpha() {
            return as_png(CompressionType::Level(3));
        }
    }
    let mut file = Vec::new();
    for quality in JPEG_QUALITIES {
        file.clear();
        JpegEncoder::new_with_quality(&mut file, quality)
            .write_image(pixels, width, height, color)?;
        if file.len() <= room {
            break;
        }
    }
    Ok((file, ImageFormat::Jpeg))
}
