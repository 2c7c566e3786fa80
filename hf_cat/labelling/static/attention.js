// An action belongs to what was on the screen long enough to be seen. So the second half of a
// double click, or a second Enter, does not answer whatever came up after the first.

const MIN_MILLISECONDS = 250; // less than anyone needs to read a word and press a key
const DOUBLE_CLICK_MILLISECONDS = 500;
let hasPressed = false;

for (const kind of ["keydown", "pointerdown"]) {
  addEventListener(kind, () => (hasPressed = true), true);
}

export function attention() {
  let since = Infinity;
  return {
    shown() {
      since = hasPressed ? performance.now() : -Infinity;
    },
    leaving() {
      since = Infinity;
    },
    allows(event) {
      const needed = event.detail > 1 ? DOUBLE_CLICK_MILLISECONDS : MIN_MILLISECONDS;
      return !event.repeat && event.timeStamp - since >= needed;
    },
  };
}
