//! Text in PDF, DOCX, XLSX and PPTX files, and what the judge gets of images and other binary files. tests/samples/documents/make.py writes the samples.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::checks::ends_as_named;
use crate::support::{Judge, Project};

/// A pack whose fixtures and goldens are all the samples. `$` in a case stands for what they share.
fn demo(cases: &str) -> Project {
    let project = Project::with_agent();
    let shared = "input: {files: [{src: evals/fixtures, dest: .}]}, prompt: load;";
    project.pack("demo", &cases.replace('$', shared));
    for entry in fs::read_dir("tests/samples/documents").unwrap() {
        let path = entry.unwrap().path();
        for folder in ["fixtures", "goldens"] {
            let name = path.file_name().unwrap().display();
            project.write(&format!("skills/demo/evals/{folder}/{name}"), fs::read(&path).unwrap());
        }
    }
    project
}

#[test]
fn a_pdf_is_read_for_its_text_and_pages() {
    let project = demo(
        r#"
x-pdf: &pdf {golden: {output_path: output/a.pdf}}
cases:
  - {<<: *pdf, id: passed, $ cp report.pdf output/a.pdf, min_pages: 2,
     contains: [412 passengers to the café., "Total: 1,280 EUR", final], not_contains: endobj}
  - {<<: *pdf, id: failed-pages, $ cp report.pdf output/a.pdf, checks: [min_pages: 3]}
  - {<<: *pdf, id: failed-only-in-its-syntax, $ cp report.pdf output/a.pdf, contains: Helvetica}
  - {<<: *pdf, id: failed-banned, $ cp report.pdf output/a.pdf, not_contains: 412 passengers}
  - {<<: *pdf, id: passed-no-copying, $ cp no-copying.pdf output/a.pdf, contains: Harbour report}
  - {<<: *pdf, id: unscored-locked, $ cp locked.pdf output/a.pdf, not_contains: Harbour}
  - {<<: *pdf, id: passed-pages-without-text, $ cp drawings.pdf output/a.pdf, min_pages: 2}
  - {id: passed-capitals, $ cp report.pdf output/A.PDF, golden: {output_path: output/A.PDF}, min_pages: 2}
"#,
    );
    ends_as_named(&project, "--no-judge").says("has 2 pages; it needs 3 or more").says("needs a password");
}

#[test]
fn word_and_excel_files_are_read_as_a_person_sees_them() {
    let project = demo(
        r"
cases:
  - {id: passed-docx, $ cp report.docx output/a.docx,
     golden: {output_path: output/a.docx, path: evals/goldens/docx.txt, match: lines}}
  - {id: passed-xlsx, $ cp fares.xlsx output/a.xlsx,
     golden: {output_path: output/a.xlsx, path: evals/goldens/xlsx.txt, match: lines}}
  - {id: passed-cells, $ cp fares.xlsx output/a.xlsx, golden: {output_path: output/a.xlsx}, contains: North 2026-03-14}
  - {id: failed-header, $ cp report.docx output/a.docx, golden: {output_path: output/a.docx}, not_contains: Port office}
",
    );
    project.write(
        "skills/demo/evals/goldens/docx.txt",
        "The ferry carried 412 passengers & crew.\nSecond\tline\nRoute\tFare\nNorth\t12.50\nPort office\n",
    );
    project.write(
        "skills/demo/evals/goldens/xlsx.txt",
        "# Fares\nRoute\tDay\tFare\nNorth\t2026-03-14\t12.5\nSouth\t2026-03-15 09:30:00\t8\n\
         Total\t\t=SUM(C2:C3)\n# Chart\n# Notes\nCafé closed\n\t\tFar down\n",
    );
    ends_as_named(&project, "--no-judge");
}

#[test]
fn documents_are_compared_by_their_text_or_their_bytes() {
    let project = demo(
        r"
x-report: &report {output_path: output/a.pdf, path: evals/goldens/report.pdf}
cases:
  - {id: passed-other-paper, $ cp report-letter.pdf output/a.pdf, golden: {<<: *report, match: lines}}
  - {id: failed-other-paper, $ cp report-letter.pdf output/a.pdf, golden: {<<: *report, match: exact}}
  - {id: passed-same-bytes, $ cp report.pdf output/a.pdf, golden: {<<: *report, match: exact}}
  - {id: failed-no-text, $ cp drawing.pdf output/a.pdf, golden: {<<: *report, match: lines}}
  - {id: unscored-no-text-in-either, $ cp drawings.pdf output/a.pdf,
     golden: {<<: *report, path: evals/goldens/drawing.pdf, match: lines}}
",
    );
    ends_as_named(&project, "--no-judge")
        .says("only in parts that are not text")
        .says("has no text to compare");
}

#[test]
fn a_broken_document_fails_whatever_the_judge_says() {
    let judge = Judge::lenient();
    let project = demo(
        r"
x-pdf: &pdf {golden: {output_path: a.pdf}}
x-docx: &docx {golden: {output_path: a.docx}}
x-xlsx: &xlsx {golden: {output_path: a.xlsx}}
cases:
  - {<<: *pdf, id: failed-text-as-pdf, prompt: load; echo Harbour > a.pdf, contains: Harbour}
  - {<<: *pdf, id: failed-empty-pdf, prompt: load; touch a.pdf}
  - {<<: *pdf, id: failed-cut-pdf, $ head -c 700 report.pdf > a.pdf}
  - {<<: *docx, id: failed-text-as-docx, prompt: load; echo Harbour > a.docx, contains: Harbour}
  - {<<: *docx, id: failed-xlsx-as-docx, $ cp fares.xlsx a.docx}
  - {<<: *xlsx, id: failed-docx-as-xlsx, $ cp report.docx a.xlsx}
  - {<<: *xlsx, id: failed-cut-xlsx, $ head -c 700 fares.xlsx > a.xlsx}
",
    );
    let ran = ends_as_named(&project.judged_by(&judge), "");
    ran.says("not a valid PDF file").says("not a valid DOCX file").says("not a valid XLSX file");
}

#[test]
fn the_judge_reads_the_text_of_outputs_fixtures_and_goldens() {
    let judge = Judge::lenient();
    let project = demo(
        r"
cases:
  - id: passed
    prompt: load; cp .agents/skills/demo/a.pdf output/
    input: {files: evals/fixtures/fares.xlsx}
    golden: {output_path: output/a.pdf, path: evals/goldens/report.docx, kind: bytes}
",
    );
    project.write("skills/demo/a.pdf", fs::read("tests/samples/documents/report.pdf").unwrap());
    ends_as_named(&project.judged_by(&judge), "").exits(0);
    let sent = judge.requests()[0].body.to_string();
    for text in ["Total: 1,280 EUR", "2026-03-14", "passengers & crew"] {
        assert!(sent.contains(text), "{text} is not in {sent}");
    }
    assert!(!sent.contains("endobj"));
}

#[test]
fn a_pdf_without_pages_fails_and_a_file_too_large_to_unpack_is_not_scored() {
    let project = demo(
        r"
cases:
  - {id: failed, $ cp hollow.pdf a.pdf, golden: {output_path: a.pdf}, not_contains: a}
  - {id: unscored, $ cp vast.docx a.docx, golden: {output_path: a.docx}, not_contains: a}
",
    );
    let patch = |sample: &str, name: &str, after: &[u8], skip: usize, new: &[u8]| {
        let mut bytes = fs::read(format!("tests/samples/documents/{sample}")).unwrap();
        let at = bytes.windows(after.len()).position(|window| window == after).unwrap() + skip;
        bytes[at..at + new.len()].copy_from_slice(new);
        project.write(&format!("skills/demo/evals/fixtures/{name}"), bytes);
    };
    patch("drawing.pdf", "hollow.pdf", b"/Kids [", 7, b"      ");
    // The unpacked size of the first entry in the archive's directory.
    patch("report.docx", "vast.docx", b"PK\x01\x02", 24, &(1_u32 << 30).to_le_bytes());
    ends_as_named(&project, "--no-judge").says("it has no page").says("limit of 256 MiB");
}

#[test]
fn slides_are_read_in_their_order_with_their_charts_and_notes() {
    let judge = Judge::lenient();
    let project = demo(
        r"
x-deck: &deck {golden: {output_path: output/a.pptx}}
cases:
  - {<<: *deck, id: passed, $ cp harbour.pptx output/a.pptx, contains: Thank the crew}
  - {<<: *deck, id: failed-not-slides, $ cp report.docx output/a.pptx}
",
    )
    .judged_by(&judge);
    ends_as_named(&project, "--jobs 1").says("not a valid PPTX file");
    assert_eq!(
        judge.requests()[0].state()["files_produced"][0]["content"],
        "# Slide 1\nHarbour & café\n## Notes\nThank the crew.\n\
         # Slide 2\nFares\nRoute\tFare\nNorth\t12.50\n[picture]\n## Chart\nPassengers\nMay\tJune\n412\t380\n"
    );
}

#[test]
fn gif_and_webp_reach_the_judge_as_png_and_an_animation_as_its_frames() {
    for (name, size, caption) in [
        ("dot.gif", (30, 20), ""),
        ("dot.webp", (30, 20), ""),
        ("fade.gif", (98, 68), "12 frames, 30 by 20 pixels, 600 ms long; 9 frames are shown"),
        ("fade.webp", (98, 68), "12 frames, 30 by 20 pixels, 600 ms long; 9 frames are shown"),
    ] {
        let judge = Judge::lenient();
        let project = crate::replies::judged("cloudflare", &judge);
        let file = fs::canonicalize(format!("tests/samples/documents/{name}")).unwrap();
        project.pack("demo", &format!("cases: [{{id: a, prompt: load; cp {} output/}}]", file.display()));
        project.run("check skills/demo").exits(0);
        let body = judge.requests().last().unwrap().body.to_string();
        assert!(body.contains(caption) && body.contains("animation") != caption.is_empty(), "{body}");
        let data = body.split("data:image/png;base64,").nth(1).unwrap().split('"').next().unwrap();
        let sheet = image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap().into_rgba8();
        assert_eq!(sheet.dimensions(), size, "{name}");
        let last_red = if caption.is_empty() { 0 } else { 220 };
        assert_eq!([sheet[(0, 0)][0], sheet[(size.0 - 1, size.1 - 1)][0]], [0, last_red], "{name}");
    }
}

#[test]
fn of_another_binary_file_the_judge_is_asked_only_what_it_can_answer() {
    let judge = Judge::new(|request| {
        let needs_contents = request.body["questions"].to_string().contains("three files");
        request.answer(|_| if needs_contents { 0.02 } else { 0.99 })
    });
    let project = demo(
        r"
x-zip: &zip {$ cp report.docx output/a.zip, golden: {output_path: output/a.zip}}
cases:
  - {<<: *zip, id: passed, assertions: [The agent made an archive.]}
  - {<<: *zip, id: unscored-contents, assertions: [The archive has three files.]}
  - {<<: *zip, id: unscored-golden, golden: {output_path: output/a.zip, path: evals/goldens/a.bin}}
  - {id: passed-beside-text, $ cp report.docx output/a.zip; echo Hi > output/a.txt}
  - {<<: *zip, id: passed-by-code, golden: {output_path: output/a.zip, path: evals/goldens/a.bin}, checks: [command: 'true']}
",
    )
    .judged_by(&judge);
    project.write("skills/demo/evals/goldens/a.bin", [0, 1, 2]);
    let ran = ends_as_named(&project, "--jobs 1");
    ran.says("not asked, because the judge cannot read output/a.zip");
    ran.says("replace that assertion or question with a `command` check");
    assert!(ran.json()["tasks"][3]["judge"]["answers"]["correctness"].is_object());
    let asked = &judge.requests()[1];
    let names: Vec<&str> = asked.questions().into_iter().map(|(name, _)| name).collect();
    assert!(names.contains(&"task_completion") && names.contains(&"assertion_1"), "{names:?}");
    assert!(!names.contains(&"correctness") && !names.contains(&"result_quality"), "{names:?}");
    let shown = asked.state()["files_produced"][0]["content"].to_string();
    assert!(shown.contains("a binary file of type application/") && shown.contains("6933 bytes"), "{shown}");
}

#[test]
fn an_office_file_with_a_password_is_not_scored() {
    let project = demo(
        r"
cases:
  - {id: unscored-docx, $ cp locked a.docx, golden: {output_path: a.docx}, not_contains: a}
  - {id: unscored-xlsx, $ cp locked a.xlsx, golden: {output_path: a.xlsx}, not_contains: a}
  - {id: unscored-pptx, $ cp locked a.pptx, golden: {output_path: a.pptx}, not_contains: a}
  - {id: failed-old-format, $ cp old a.docx, golden: {output_path: a.docx}, not_contains: a}
",
    );
    for (name, stream) in [("locked", "EncryptedPackage"), ("old", "WordDocument")] {
        let mut bytes = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
        bytes.resize(1152, 0);
        bytes.extend(stream.encode_utf16().flat_map(u16::to_le_bytes));
        project.write(&format!("skills/demo/evals/fixtures/{name}"), bytes);
    }
    ends_as_named(&project, "--no-judge").says("needs a password");
}

#[test]
fn form_values_and_comments_are_searched_after_the_main_text() {
    let project = demo(
        r#"
x-form: &form {$ cp form.pdf a.pdf, golden: {output_path: a.pdf}}
x-word: &word {$ cp reviewed.docx a.docx, golden: {output_path: a.docx}}
cases:
  - {<<: *form, id: passed-form, contains: [Ada Lovelace, Sign here], not_contains: [Form field, "Off"]}
  - {<<: *form, id: failed-form, not_contains: Lovelace}
  - {<<: *form, id: failed-glob, checks: [not: {files_match: {glob: a.pdf, pattern: Lovelace}}]}
  - {<<: *word, id: passed-word, contains: [Too long & vague, in 60 days], not_contains: ["30", Comment],
     checks: [matches: 'days\.\n\z']}
  - {<<: *word, id: failed-word, not_contains: vague}
  - {<<: *word, id: failed-absent, checks: [matches: '(?s)^(?!.*Payment).+']}
  - {id: failed-slides, $ cp reviewed.pptx a.pptx, golden: {output_path: a.pptx}, not_contains: Drop this}
  - {id: failed-sheet, $ cp margins.xlsx a.xlsx, golden: {output_path: a.xlsx}, not_contains: Ask Ada}
"#,
    );
    ends_as_named(&project, "--no-judge").says("Form field name: Ada Lovelace");
}

#[test]
fn formulas_are_searched_and_what_a_cell_may_show_is_not_scored() {
    let project = demo(
        r##"
x-stored: &stored {$ cp margins.xlsx a.xlsx, golden: {output_path: a.xlsx}}
x-raw: &raw {$ cp fares.xlsx a.xlsx, golden: {output_path: a.xlsx}}
cases:
  - {<<: *stored, id: passed-formula, contains: [SUM(, "B1:B1"], not_contains: ["#DIV/0!", Late, "999", B1],
     checks: [matches: {pattern: '\d+', min: 3, max: 3}]}
  - {<<: *stored, id: passed-golden, golden: {output_path: a.xlsx, path: evals/goldens/a.txt, match: lines}}
  - {<<: *stored, id: unscored-percent, contains: 12.5%}
  - {<<: *stored, id: unscored-pattern, checks: [matches: 'Margin\s+12\.5%']}
  - {<<: *stored, id: failed-percent, contains: 40%}
  - {<<: *raw, id: unscored-error, not_contains: "#DIV/0!"}
  - {<<: *raw, id: unscored-errors, checks: [not: {matches: '#(REF|VALUE)!'}]}
  - {<<: *raw, id: unscored-total, contains: Total 20.5}
  - {<<: *raw, id: unscored-date, contains: 14/03/2026}
  - {<<: *raw, id: passed-words, not_contains: TODO}
  - {<<: *raw, id: failed-words, contains: West 8}
"##,
    );
    project.write("skills/demo/evals/goldens/a.txt", "# Sheet\nMargin\t0.125\nTotal\t5\n");
    ends_as_named(&project, "--no-judge").says("never calculated").says("look for the stored value");
}

#[test]
fn the_judge_gets_form_values_comments_tracked_changes_and_formulas() {
    let judge = Judge::lenient();
    let project = demo("cases: [{id: passed, $ cp form.pdf reviewed.docx margins.xlsx output/}]");
    ends_as_named(&project.judged_by(&judge), "");
    let shown = judge.requests()[0].state()["files_produced"].to_string();
    for line in [
        "Form field name: Ada Lovelace",
        "Comment by Ada: Too long & vague",
        "Tracked deletion by Ada: 30",
        "Tracked insertion by Ada: 60",
        "Formula in Sheet!B2: =IF(SUM(B1:B1)",
    ] {
        assert!(shown.contains(line), "{line} is not in {shown}");
    }
}
