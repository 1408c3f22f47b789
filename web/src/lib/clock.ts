// The server's times are compared with the server's clock, since the browser's may be hours off.

/** How far a Date header may be from an equal clock: it has whole seconds, and takes time to arrive. */
const slack = 3000;

let ahead = 0;

/** Takes the Date header of one of the server's answers. */
export function setClock(date: string | null) {
  const measured = Date.parse(date ?? "") - Date.now();
  if (Math.abs(measured - ahead) > slack) ahead = measured;
}

/** The time on the server's clock at a moment of the browser's. */
export const onServerClock = (time: number) => time + ahead;

export const serverNow = () => onServerClock(Date.now());
