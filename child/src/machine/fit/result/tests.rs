use std::io::Cursor;

use ::image::{DynamicImage, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::*;
use crate::machine::fit::Settings;
use crate::machine::fit::profile::Profile;

const MAX_MESSAGE: usize = 100_000;

fn rules_of(client: &str) -> Rules {
    let fit = Settings::default().with_profile(Profile::named(client));
    Rules::new(&fit, MAX_MESSAGE, StructuredUse::None)
}

/// The result that the client gets, and the text that is kept. `None` means the app's own bytes.
fn fitted(result: &Value, rules: &Rules) -> Option<(Value, Option<Box<LongText>>)> {
    let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "result": result}));
    let result = envelope::member(&line, "result").unwrap();
    match fit_quickly(&line, result, rules).unwrap_or_else(|| fit(&line, result, rules)) {
        Fitted::Same => None,
        Fitted::TooLarge => panic!("it is too large"),
        Fitted::Changed(line, long) => {
            assert!(line.len() <= rules.max_bytes + 1, "it has {} bytes", line.len());
            Some((serde_json::from_slice::<Value>(&line).unwrap()["result"].take(), long))
        }
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn texts(result: &Value) -> Vec<&str> {
    result["content"].as_array().unwrap().iter().filter_map(|it| it["text"].as_str()).collect()
}

fn file_of(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn block_of(file: &[u8]) -> Value {
    json!({"type": "image", "data": STANDARD.encode(file), "mimeType": "image/png"})
}

fn image_in(block: &Value) -> DynamicImage {
    let format = ImageFormat::from_mime_type(block["mimeType"].as_str().unwrap()).unwrap();
    let file = STANDARD.decode(block["data"].as_str().unwrap()).unwrap();
    ::image::load_from_memory_with_format(&file, format).unwrap()
}

fn noise(side: u32) -> RgbImage {
    let mut rng = StdRng::seed_from_u64(1);
    RgbImage::from_fn(side, side, |_, _| Rgb(rng.random()))
}

#[test]
fn a_result_that_fits_keeps_its_bytes_for_every_client() {
    let small = block_of(&file_of(RgbImage::new(40, 30), ImageFormat::Png));
    let results = [
        json!({"content": [text("Done"), small]}),
        json!({"content": [text("{\n  \"n\": 1\n}")], "structuredContent": {"n": 1}}),
        json!({"content": [text("hi")], "structuredContent": {"result": "hi"}}),
        json!({"content": [text("a"), text("2")], "structuredContent": {"result": ["a", 2]}}),
        json!({"resultType": "input_required", "requestState": "x"}),
    ];
    for profile in crate::machine::fit::profile::ALL {
        for result in &results {
            assert!(
                fitted(result, &rules_of(profile.name)).is_none(),
                "{}: {result}",
                profile.name
            );
        }
    }
}

#[test]
fn a_caption_an_image_and_structured_content_all_arrive_once() {
    let small = block_of(&file_of(RgbImage::new(4, 3), ImageFormat::Png));
    let sent = json!({"content": [text("Front"), small], "structuredContent": {"n": 1}, "_meta": {"k": 1}});
    let all = json!([text("Front"), small, text(&words::structured(r#"{"n":1}"#))]);
    for client in ["codex", "claude-code"] {
        let (got, _) = fitted(&sent, &rules_of(client)).unwrap();
        assert_eq!(got, json!({"content": all, "_meta": {"k": 1}}));
    }
    let (got, _) = fitted(&sent, &rules_of("gemini")).unwrap();
    assert_eq!((&got["content"], &got["structuredContent"]), (&all, &sent["structuredContent"]));
    assert!(fitted(&sent, &rules_of("qwen")).is_none() && fitted(&sent, &rules_of("")).is_none());

    let with_copy = json!({"content": [text(r#"{"n": 1}"#), small], "structuredContent": {"n": 1}});
    assert_eq!(
        fitted(&with_copy, &rules_of("codex")).unwrap().0,
        json!({"content": with_copy["content"]})
    );
    assert!(fitted(&with_copy, &rules_of("claude-code")).is_none());
}

#[test]
fn a_hidden_error_is_said_in_words() {
    let sent = json!({"content": [text("No such object")], "isError": true});
    let (got, _) = fitted(&sent, &rules_of("opencode")).unwrap();
    assert_eq!(
        (texts(&got), &got["isError"]),
        (vec![words::FAILED, "No such object"], &json!(true))
    );
    assert!(fitted(&sent, &rules_of("claude-code")).is_none());
    let running = json!({"content": [text("still running")], "isError": true, "_meta": {JOB: "a"}});
    assert!(fitted(&running, &rules_of("codex")).is_none());
}

#[test]
fn a_result_stays_valid_for_a_client_that_has_its_schema() {
    let rules = Rules { keeps_structured: true, ..rules_of("") };
    let long = "x".repeat(MAX_MESSAGE);
    let (got, kept) =
        fitted(&json!({"content": [text(&long)], "structuredContent": {"n": 1}}), &rules).unwrap();
    assert!(got["structuredContent"]["n"] == 1 && got.get("isError").is_none() && kept.is_some());
    let (got, kept) =
        fitted(&json!({"content": [], "structuredContent": {"n": long}}), &rules).unwrap();
    assert!(got.get("structuredContent").is_none() && got["isError"] == true);
    assert!(
        texts(&got)[0].starts_with("The call succeeded") && kept.unwrap().chars() > MAX_MESSAGE
    );
}

#[test]
fn a_scaled_image_says_how_to_convert_coordinates_and_stays_transparent() {
    let half_clear =
        RgbaImage::from_fn(400, 100, |x, _| Rgba([255, 0, 0, if x < 200 { 0 } else { 255 }]));
    let mut block = block_of(&file_of(half_clear, ImageFormat::Png));
    block["annotations"] = json!({"priority": 1});
    let rules = Rules { max_image: Some(100), ..rules_of("") };
    let (got, _) = fitted(&json!({"content": [block]}), &rules).unwrap();
    let image = image_in(&got["content"][0]).into_rgba8();
    assert_eq!(
        (image.dimensions(), image[(10, 10)][3], image[(90, 10)].0),
        ((100, 25), 0, [255, 0, 0, 255])
    );
    assert!(
        texts(&got)[0].contains("from 400x100 to 100x25") && texts(&got)[0].contains("by 4.0000")
    );
    assert_eq!(got["content"][0]["annotations"], block["annotations"]);
}

#[test]
fn a_photograph_stays_upright() {
    let left_white = RgbImage::from_fn(400, 200, |x, _| Rgb([if x < 200 { 255 } else { 0 }; 3]));
    let mut file = file_of(left_white, ImageFormat::Jpeg);
    // An Exif segment with the orientation 6: turn it clockwise.
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    file.splice(2..2, *exif);
    let rules = Rules { max_image: Some(100), ..rules_of("") };
    let (got, _) = fitted(&json!({"content": [block_of(&file)]}), &rules).unwrap();
    let image = image_in(&got["content"][0]).into_luma8();
    assert!(image.dimensions() == (50, 100) && image[(25, 10)][0] > 200 && image[(25, 90)][0] < 50);
    assert!(texts(&got)[0].contains("from 200x400 to 50x100"));
}

#[test]
fn images_and_long_text_share_the_room() {
    let (large, small) =
        [300, 20].map(|side| block_of(&file_of(noise(side), ImageFormat::Png))).into();
    let sent = json!({"content": [large, small, large, text(&"line\n".repeat(30_000))]});
    let (got, kept) = fitted(&sent, &rules_of("")).unwrap();
    let images: Vec<_> =
        got["content"].as_array().unwrap().iter().filter(|it| it["type"] == "image").collect();
    assert!(images.len() == 3 && *images[1] == small && image_in(images[2]).width() > 100);
    assert_eq!(kept.unwrap().chars(), 150_000);
}

#[test]
fn an_image_that_cannot_be_scaled_passes_if_it_can_and_else_says_why() {
    let png = file_of(noise(60), ImageFormat::Png);
    let mut huge = file_of(RgbImage::new(8, 8), ImageFormat::Jpeg);
    let frame = huge.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    huge[frame + 5..frame + 9].copy_from_slice(&[50_000_u16.to_be_bytes(); 2].concat());
    let mut jpeg = file_of(noise(60), ImageFormat::Jpeg);
    jpeg.truncate(jpeg.len() / 2);
    // A segment that holds an end marker, as a thumbnail does.
    jpeg.splice(2..2, *b"\xff\xfe\0\x04\xff\xd9");
    let rows = [
        (jpeg, "damaged"),
        (png[..png.len() / 2].to_vec(), "damaged"),
        (b"GIF89a".to_vec(), "not a PNG"),
        (b"<svg/>".to_vec(), "not a PNG"),
        (huge, "50000x50000"),
    ];
    let rules = Rules { max_image: Some(40), ..rules_of("") };
    for (mut file, why) in rows {
        assert!(fitted(&json!({"content": [block_of(&file)]}), &rules).is_none(), "{why}");
        file.resize(MAX_MESSAGE, 0);
        let (got, _) =
            fitted(&json!({"content": [text("Front"), block_of(&file)]}), &rules).unwrap();
        assert!(texts(&got)[0] == "Front" && texts(&got)[1].contains(why), "{got}");
    }
}

#[test]
fn a_jpeg_with_data_after_its_end_is_scaled() {
    let mut file = file_of(noise(60), ImageFormat::Jpeg);
    file.extend(b"a film \xff\xda follows");
    let rules = Rules { max_image: Some(40), ..rules_of("") };
    let (got, _) = fitted(&json!({"content": [block_of(&file)]}), &rules).unwrap();
    assert_eq!(image_in(&got["content"][0]).width(), 40);
}

fn desktop_rules() -> Rules {
    let fit = Settings::default().with_profile(Profile::named("claude-desktop"));
    Rules::new(&fit, 8_000_000, StructuredUse::None)
}

fn links(count: usize) -> Vec<Value> {
    let link = |n| json!({"type": "resource_link", "uri": format!("file:///p/{n}"), "name": "n"});
    (0..count).map(link).collect()
}

#[test]
fn a_sound_stays_if_it_fits_beside_the_first_part() {
    let sound =
        |bytes| json!({"type": "audio", "mimeType": "audio/wav", "data": "A".repeat(bytes)});
    let (long, fits) = ("x".repeat(600_000), sound(600_000));
    let results = [
        json!({"content": [text(&long), fits]}),
        json!({"content": [fits], "structuredContent": {"a": long}}),
        json!({"content": ([links(10_000), vec![fits.clone()]].concat())}),
    ];
    for sent in results {
        let (got, kept) = fitted(&sent, &desktop_rules()).unwrap();
        assert!(got["content"].as_array().unwrap().contains(&fits));
        assert!(texts(&got)[0].len() > 30_000 && kept.unwrap().chars() >= 500_000);
    }
    let sent = json!({"content": [text(&long), sound(1_100_000)]});
    let (got, kept) = fitted(&sent, &desktop_rules()).unwrap();
    assert!(texts(&got)[0] == long && texts(&got)[1].contains("left out") && kept.is_none());
}

#[test]
fn links_and_other_small_blocks_become_text_only_if_they_do_not_fit() {
    let (rules, caption) = (desktop_rules(), "y".repeat(5000));
    let files = vec![json!({"type": "resource", "resource": {"uri": "a:b", "blob": "AA"}}); 25_000];
    for blocks in [links(20_000), files] {
        let lines: Vec<_> = blocks.iter().map(Value::to_string).collect();
        let (_, kept) = fitted(&json!({"content": blocks}), &rules).unwrap();
        assert!(kept.unwrap().part(0, Room::ANY)[0] == lines.join("\n"));
        let content = [vec![text(&caption)], blocks].concat();
        let (got, _) = fitted(&json!({"content": content}), &rules).unwrap();
        assert!(texts(&got)[0].starts_with(&format!("{caption}\n{}", lines[0])));
    }
    let content = [vec![text(&"x".repeat(2_000_000))], links(2000)].concat();
    let (got, _) = fitted(&json!({"content": content}), &rules).unwrap();
    assert!(
        texts(&got)[0].len() > 30_000 && got["content"].as_array().unwrap()[2..] == links(2000)
    );
}

#[test]
fn a_search_without_a_match_says_where_it_began() {
    let long = LongText::new("Cube\nSphere\n".into());
    assert!(long.find("Cube", 5, Room::ANY)[1].starts_with("[No line from offset 5 on has"));
    assert!(long.find("Cone", 0, Room::ANY)[1].starts_with("[No line has that text"));
}

#[test]
fn a_search_gives_offsets_at_which_reading_can_start() {
    let long = LongText::new((0..500).map(|n| format!("é{n} Cube\r\n")).collect());
    let room = Room { chars: 1000, ..Room::ANY };
    let [lines, note] = long.find("é49", 0, room);
    assert_eq!(lines.lines().count(), 11);
    assert!(note.contains("no more matches"));
    for (offset, line) in lines.lines().map(|line| line.split_once(": ").unwrap()) {
        assert!(long.part(offset.parse().unwrap(), room)[0].starts_with(line));
    }
    let (mut offset, mut found) = (Some(0), 0);
    while let Some([lines, note]) = offset.map(|offset| long.find("cUBE", offset, room)) {
        found += lines.lines().count();
        offset = note.contains("For more").then(|| next_offset(&note).unwrap());
    }
    assert_eq!(found, 500);
}

fn next_offset(note: &str) -> Option<usize> {
    note.strip_suffix("}]")?.rsplit_once(' ')?.1.parse().ok()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_parts_of_a_long_text_are_within_the_limit_and_make_it_whole(
        whole in "[a\n\"\u{1}é語😀]{1100,6000}",
        limit in prop_oneof![Just(TextLimit::Chars(1000)), Just(TextLimit::Bytes(1000))],
    ) {
        let rules = Rules { max_text: Some(limit), ..rules_of("") };
        let (got, kept) = fitted(&json!({"content": [text(&whole)]}), &rules).unwrap();
        let (kept, mut read) = (kept.unwrap(), String::new());
        let mut answer: Option<[String; 2]> = Some([0, 1].map(|at| texts(&got)[at].to_owned()));
        while let Some([part, note]) = answer {
            prop_assert!(rules.part_room().after(&(part.clone() + &note)).is_some());
            read.push_str(&part);
            answer = next_offset(&note).map(|offset| kept.part(offset, rules.part_room()));
        }
        prop_assert_eq!(read, whole);
    }
}
