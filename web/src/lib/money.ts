const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** An amount that is less than a hundredth does not read as nothing. */
export const money = (amount: number, currency: string) =>
  `${amount > 0 && amount < 0.005 ? "under 0.01" : cents.format(amount)} ${currency}`;
