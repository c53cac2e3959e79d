//! The form values and annotations of a PDF file.

use std::collections::HashSet;

use pdf_extract::{Dictionary, Document, Object};

use super::Parsed;
use super::extras::{ExtraKind, Extras};

pub fn read(bytes: &[u8], extras: &mut Extras) -> Parsed<()> {
    let document = Document::load_mem(bytes)?;
    // Some programs list a field only in the form, and others only on its page.
    let mut waiting = Vec::new();
    if let Ok(Object::Dictionary(form)) = document.catalog()?.get_deref(b"AcroForm", &document) {
        waiting.extend(entries(&document, form, b"Fields"));
    }
    for page in document.get_pages().into_values() {
        waiting.extend(entries(&document, document.get_dictionary(page)?, b"Annots"));
    }
    waiting.reverse();
    let mut seen = HashSet::new();
    while let Some(object) = waiting.pop() {
        let Object::Dictionary(item) = object else { continue };
        if !seen.insert(std::ptr::from_ref(item)) {
            continue;
        }
        let name: String = entries(&document, item, b"T").into_iter().filter_map(text).collect();
        for value in entries(&document, item, b"V") {
            let label = format!("Form field {name}");
            match value {
                // The state of a checkbox has a name, such as `Off`, which no reader sees.
                Object::Name(state) => extras.add(ExtraKind::Markup, label, &String::from_utf8_lossy(state)),
                _ => extras.add(ExtraKind::Text, label, &text(value).unwrap_or_default()),
            }
        }
        for note in entries(&document, item, b"Contents").into_iter().filter_map(text) {
            extras.add(ExtraKind::Text, "Annotation".to_owned(), &note);
        }
        waiting.extend(entries(&document, item, b"Kids").into_iter().rev());
        waiting.extend(entries(&document, item, b"Parent"));
    }
    Ok(())
}

/// The value or the list of values under `key`, with references followed.
fn entries<'a>(document: &'a Document, of: &'a Dictionary, key: &[u8]) -> Vec<&'a Object> {
    match of.get_deref(key, document) {
        Ok(Object::Array(list)) => {
            list.iter().filter_map(|entry| Some(document.dereference(entry).ok()?.1)).collect()
        }
        Ok(value) => vec![value],
        Err(_) => Vec::new(),
    }
}

fn text(value: &Object) -> Option<String> {
    let bytes = match value {
        Object::Stream(stream) => stream.get_plain_content().ok()?,
        _ => value.as_str().ok()?.to_vec(),
    };
    // The library drops the line breaks of the default encoding, which would join two words.
    if bytes.is_ascii() {
        return String::from_utf8(bytes).ok();
    }
    let has_byte_order_mark = encoding_rs::Encoding::for_bom(&bytes).is_some();
    let spaced = |byte: u8| if !has_byte_order_mark && byte.is_ascii_whitespace() { b' ' } else { byte };
    let bytes: Vec<u8> = bytes.into_iter().map(spaced).collect();
    pdf_extract::decode_text_string(&Object::string_literal(bytes)).ok()
}
