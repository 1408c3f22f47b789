// Not randomUUID, which pages served over plain HTTP lack.
export const uniqueId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
