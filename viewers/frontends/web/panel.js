// Builds the panel's rows as DOM elements. Text from files is only ever set as text, never as HTML.

function make(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// The function for each kind of row makes its elements, and returns the function that updates them.
// Those that send a stream of values call `finish` at its end, which makes it one step to undo.
const ROW_KINDS = {
  choice(element, first, change) {
    const select = make(element, "select", { onchange: () => change(select.selectedIndex) });
    let options = "";
    return (row) => {
      if (options !== JSON.stringify(row.options)) select.replaceChildren(...row.options.map((text) => new Option(text)));
      options = JSON.stringify(row.options);
      select.selectedIndex = row.value;
    };
  },

  toggle(element, first, change) {
    const box = make(element, "input", { type: "checkbox", onchange: () => change(box.checked) });
    element.append(first.label);
    return (row) => (box.checked = row.value);
  },

  slider(element, first, change, { finish }) {
    const slider = make(element, "input", { type: "range", oninput: () => change(slider.valueAsNumber), onchange: finish });
    const words = make(element, "output");
    let isHeld = false;
    slider.onpointerdown = () => (isHeld = true);
    slider.onpointerup = slider.onpointercancel = () => (isHeld = false);
    return (row) => {
      words.textContent = row.text;
      if (!isHeld) Object.assign(slider, { min: row.least, max: row.most, step: row.step, value: row.value });
    };
  },

  fields(element, first, change) {
    let texts = first.value;
    const edited = new Set();
    const fields = texts.map((_, position) => {
      const field = make(element, "input", { type: "text", placeholder: first.hint, maxLength: 500 });
      field.oninput = () => edited.add(field);
      field.onkeydown = (event) => {
        if (event.key === "Escape") {
          edited.delete(field);
          field.value = texts[position];
          change([position, null]);
        }
        // A handler that returns false cancels the key.
        if (event.key === "Enter" || event.key === "Escape") field.blur();
      };
      field.onblur = () => {
        if (edited.delete(field)) change([position, field.value]);
      };
      return field;
    });
    const error = make(element, "small", { role: "alert" });
    return (row) => {
      texts = row.value;
      Object.assign(error, { textContent: row.error, hidden: !row.error });
      fields.forEach((field, position) => {
        field.ariaInvalid = row.drafts.includes(position);
        if (edited.has(field) || field.value === texts[position]) return;
        // Tab selects a field's text, and what is typed next must still replace it.
        const isSelected = field === document.activeElement && field.selectionEnd > field.selectionStart;
        field.value = texts[position];
        if (isSelected) field.select();
      });
    };
  },

  colour(element, first, change, { finish }) {
    const well = make(element, "input", { type: "color", oninput: () => change(well.value), onchange: finish });
    return (row) => (well.value = row.value);
  },

  buttons(element, first, change, { runCommand }) {
    const buttons = first.value.map(() => make(element, "button"));
    return (row) =>
      row.value.forEach((shown, position) => {
        Object.assign(buttons[position], {
          textContent: shown.label,
          title: shown.tip,
          disabled: !(row.is_enabled && shown.is_enabled),
          ariaPressed: shown.is_down,
          onclick: () => (shown.command ? runCommand(shown.command) : change(position)),
        });
      });
  },

  tabs: (...given) => ROW_KINDS.buttons(...given),

  note: (element) => (row) => (element.textContent = row.value),

  text: (...given) => ROW_KINDS.note(...given),

  command(element) {
    const words = make(element, "code");
    make(element, "button", { textContent: "Copy", onclick: () => navigator.clipboard.writeText(words.textContent) });
    return (row) => (words.textContent = row.value);
  },

  editor(element, first, change, { editor }) {
    element.append(editor);
    return () => {};
  },
};

class Panel {
  constructor(element, editor, send, runCommand) {
    const finish = () => send({ kind: "release", pane: "editor" });
    Object.assign(this, { element, send, helpers: { editor, runCommand, finish }, rows: new Map() });
    // An error that appears under a field must not move a button from under the pointer.
    const clickable = "button:enabled, .toggle:not(.disabled)";
    element.addEventListener("pointerdown", ({ target }) => (this.isHeld = target.closest(clickable)));
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => this.letGo()));
  }

  letGo() {
    const rows = this.waiting;
    this.isHeld = this.waiting = false;
    if (rows) this.show(rows);
  }

  // Puts every control back to what the viewer last said.
  restore() {
    for (const kept of this.rows.values()) kept.update(JSON.parse(kept.text));
  }

  // Shows these rows. Those that stay keep their elements, so that a drag or typing in them goes on.
  show(rows) {
    if (this.isHeld) return void (this.waiting = rows);
    const wanted = new Map(rows.map((row) => [`${row.name} ${Array.isArray(row.value) && row.value.length}`, row]));
    for (const [key, { element }] of this.rows) {
      if (!wanted.has(key)) {
        element.remove();
        this.rows.delete(key);
      }
    }
    [...wanted].forEach(([key, row], position) => {
      if (!this.rows.has(key)) this.rows.set(key, this.add(row, position));
      const kept = this.rows.get(key);
      if (kept.text !== JSON.stringify(row)) kept.update(row);
      kept.text = JSON.stringify(row);
    });
  }

  add(row, position) {
    const element = document.createElement(row.label && row.kind !== "buttons" ? "label" : "div");
    element.className = `row ${row.kind}`;
    element.dataset.name = row.name;
    if (row.label && row.kind !== "toggle") make(element, "span", { textContent: row.label });
    this.element.insertBefore(element, this.element.children[position] ?? null);
    const change = (value) => this.send({ kind: "set", name: row.name, value });
    const show = ROW_KINDS[row.kind](element, row, change, this.helpers);
    const update = (row) => {
      element.classList.toggle("disabled", !row.is_enabled);
      element.querySelectorAll("input, select").forEach((control) => (control.disabled = !row.is_enabled));
      show(row);
    };
    return { element, update };
  }
}
