// Saves notes as they are typed, and adds files to the form of a case.

const SAVE_NOTE_MS = 500;
/** A browser refuses a larger request that must continue after its page is closed. */
const MAX_KEEPALIVE = 60000;
const STOPPED = "skillgate is not responding";

/**
 * @param {HTMLFormElement} form
 * @param {Element} status
 */
function keepNotes(form, status) {
  const address = form.getAttribute("data-address") ?? "";
  /** Each note, with the hidden field that holds it as it is stored. */
  const notes = [...form.querySelectorAll("textarea")].flatMap((area) => {
    const shown = area.previousElementSibling;
    return shown instanceof HTMLInputElement ? [{ area, shown }] : [];
  });
  const unsaved = () => notes.filter(({ area, shown }) => area.value.trim() !== shown.value.trim());
  let hasFailed = false;

  /** @param {{area: HTMLTextAreaElement, shown: HTMLInputElement}} note */
  async function send({ area, shown }) {
    const sent = area.value.trim();
    const body = new URLSearchParams({ case: area.name, shown: shown.value, note: sent });
    const response = await fetch(address, { method: "POST", body, keepalive: `${body}`.length < MAX_KEEPALIVE });
    if (!response.ok) throw new Error(response.statusText);
    const stored = await response.text();
    shown.value = stored;
    status.textContent = "Saved.";
    if (stored === sent) return;
    if (stored.includes(sent)) status.textContent = "Saved, together with what another tab wrote.";
    // What was typed since the request stays.
    area.value = stored.endsWith(sent) ? stored.slice(0, stored.length - sent.length) + area.value : stored;
  }

  async function sendAll() {
    try {
      await Promise.all(unsaved().map(send));
      hasFailed = false;
    } catch {
      hasFailed = true;
      status.textContent = "Not saved. Copy your note before you leave this page.";
    }
  }

  // One request at a time, or a note would seem to clash with its own earlier text.
  let saving = Promise.resolve();
  function save() {
    saving = saving.then(sendAll);
    return saving;
  }
  let timer = 0;
  form.addEventListener("input", () => {
    status.textContent = "";
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_NOTE_MS);
  });
  window.addEventListener("pagehide", sendAll);
  window.addEventListener("beforeunload", (event) => {
    if (hasFailed && unsaved().length > 0) event.preventDefault();
  });
  // The export has to hold the note that was just typed.
  document.querySelector("#review")?.addEventListener("click", async (event) => {
    const link = event.target;
    if (!(link instanceof HTMLAnchorElement) || unsaved().length === 0) return;
    event.preventDefault();
    await save();
    if (!hasFailed) location.assign(link.href);
  });
}

/**
 * @param {HTMLTextAreaElement} inputs
 * @param {string} path
 */
function addInput(inputs, path) {
  const lines = inputs.value.split("\n").filter((line) => line.trim() !== "");
  if (!lines.some((line) => line.split(" -> ")[0]?.trim() === path)) inputs.value = [...lines, path].join("\n");
}

/**
 * Returns the file's path in the pack.
 * @param {HTMLInputElement} field
 * @param {File} file
 */
async function uploadFile(field, file) {
  const maxMib = Number(field.dataset.maxMib);
  if (file.size > maxMib * 2 ** 20) {
    throw new Error(`${file.name} is over ${maxMib} MiB; copy it into evals/fixtures/ yourself`);
  }
  const address = `${field.dataset.address}&name=${encodeURIComponent(file.name)}`;
  const response = await fetch(address, { method: "POST", body: file }).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  const answer = await response.text();
  if (!response.ok) throw new Error(answer);
  return answer;
}

/**
 * @param {HTMLTextAreaElement} inputs
 * @param {Element} results
 */
function offerFiles(inputs, results) {
  const picker = document.getElementById("pick-fixture");
  const field = document.getElementById("upload");
  if (!(picker instanceof HTMLSelectElement && field instanceof HTMLInputElement)) return;
  picker.addEventListener("change", () => {
    if (picker.value) addInput(inputs, picker.value);
    picker.value = "";
  });
  field.addEventListener("change", async () => {
    const files = [...(field.files ?? [])];
    field.value = "";
    results.replaceChildren();
    for (const file of files) {
      const result = document.createElement("p");
      try {
        const path = await uploadFile(field, file);
        addInput(inputs, path);
        result.className = "alert good";
        result.textContent = `Uploaded ${path}.`;
      } catch (error) {
        result.className = "alert open";
        result.textContent = `Not uploaded: ${error instanceof Error ? error.message : STOPPED}.`;
      }
      results.append(result);
    }
  });
}

const [notesForm, noteStatus] = [document.querySelector("form#notes"), document.getElementById("note-status")];
if (notesForm instanceof HTMLFormElement && noteStatus) keepNotes(notesForm, noteStatus);
const [inputsField, uploaded] = [document.getElementById("inputs"), document.getElementById("uploaded")];
if (inputsField instanceof HTMLTextAreaElement && uploaded) offerFiles(inputsField, uploaded);
