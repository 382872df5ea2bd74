// Builds the panel's rows as DOM elements. Text from files is only ever set as text, never as HTML.

function make(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// The function for each kind of row makes its elements, and returns the function that updates them.
const ROW_KINDS = {
  choice(element, first, change) {
    const select = make(element, "select");
    select.onchange = () => {
      change(select.selectedIndex);
      select.blur(); // gives the keyboard back to the picture
    };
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

  slider(element, first, change) {
    const slider = make(element, "input", { type: "range", oninput: () => change(slider.valueAsNumber) });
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
        // A handler that returns false cancels the key.
        if (event.key === "Enter") field.blur();
      };
      field.onblur = () => {
        if (edited.delete(field)) change([position, field.value]);
        field.value = texts[position]; // if the new text is accepted, an update brings it
      };
      return field;
    });
    return (row) => {
      texts = row.value;
      fields.forEach((field, position) => edited.has(field) || (field.value = texts[position]));
    };
  },

  colour(element, first, change) {
    const well = make(element, "input", { type: "color", oninput: () => change(well.value) });
    return (row) => (well.value = row.value);
  },

  buttons(element, first, change, runCommand) {
    const buttons = first.value.map(() => make(element, "button"));
    return (row) =>
      row.value.forEach((shown, position) => {
        Object.assign(buttons[position], {
          textContent: shown.label,
          title: shown.tip,
          disabled: !shown.is_enabled,
          ariaPressed: shown.is_down,
          onclick(event) {
            if (event.detail) this.blur(); // after a click, but not after a key
            shown.command ? runCommand(shown.command) : change(position);
          },
        });
      });
  },

  tabs: (...given) => ROW_KINDS.buttons(...given),

  note: (element) => (row) => (element.textContent = row.value),

  editor(element, first, change, runCommand, editor) {
    element.append(editor);
    return () => {};
  },
};

class Panel {
  constructor(element, editor, send, runCommand) {
    Object.assign(this, { element, editor, send, runCommand, rows: new Map() });
  }

  // Shows these rows. Those that stay keep their elements, so that a drag or typing in them goes on.
  show(rows) {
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
    const element = document.createElement(row.label ? "label" : "div");
    element.className = `row ${row.kind}`;
    element.dataset.name = row.name;
    if (row.label && row.kind !== "toggle") make(element, "span", { textContent: row.label });
    this.element.insertBefore(element, this.element.children[position] ?? null);
    const change = (value) => this.send({ kind: "set", name: row.name, value });
    return { element, update: ROW_KINDS[row.kind](element, row, change, this.runCommand, this.editor) };
  }
}
