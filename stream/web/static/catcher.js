// Finds, in a source's live level, each sound that stands out from the room.

const RISE_DB = 10; // above the room's own level
const ROOM_DB_PER_SECOND = 1; // that level falls at once, and climbs this fast
const QUIET_SECONDS = 1.5; // end a sound; a chime's notes lie closer together
const LONGEST_SECONDS = 15;
const LEAD_SECONDS = 1.5; // of the room before a sound, which teaching compares it with

export class Catcher {
  #room = Number.POSITIVE_INFINITY;
  #seconds = 0;
  /** @type {{began: number, heard: number} | null} */
  #sound = null;

  /** Whether a sound is going on. */
  get hearing() {
    return this.#sound !== null;
  }

  /**
   * Takes the source's latest state, and gives the start and end of a sound that has just ended.
   * @param {Source} source
   */
  push({ seconds, level_db }) {
    const before = this.#seconds;
    if (seconds === before) return null;
    if (seconds < before) [this.#sound, this.#room] = [null, level_db]; // it has started afresh
    this.#seconds = seconds;
    const climb = this.#sound ? 0 : ROOM_DB_PER_SECOND * Math.max(0, seconds - before);
    this.#room = Math.min(level_db, this.#room + climb);
    if (level_db >= this.#room + RISE_DB) {
      this.#sound = { began: this.#sound?.began ?? before, heard: seconds };
    }
    if (!this.#sound) return null;
    const tooLong = seconds - this.#sound.began >= LONGEST_SECONDS;
    if (tooLong) this.#room = level_db;
    return tooLong || seconds - this.#sound.heard >= QUIET_SECONDS ? this.finish() : null;
  }

  /** Ends the sound that is going on, if there is one, and gives its start and end. */
  finish() {
    const sound = this.#sound;
    this.#sound = null;
    if (!sound) return null;
    const end = Math.min(this.#seconds, sound.heard + QUIET_SECONDS);
    return { start: Math.max(0, sound.began - LEAD_SECONDS), end };
  }
}
