// Both sides are in New York, where the clocks changed on 8 March and 1 November 2020.

import { outcomes } from "./helpers.js";

const MOMENTS = [
  "2020-01-01T03:04:05.006Z",
  "2020-03-08T06:59:59Z",
  "2020-03-08T07:00:00Z",
  "2020-11-01T05:30:00Z",
  "2020-11-01T06:30:00Z",
  "1969-07-20T20:17:00Z",
  "never",
];
const ZONES = [undefined, "UTC", "Europe/Paris", "Asia/Kolkata", "America/Los_Angeles", "Pacific/Auckland"];

export default {
  "a date is read in local time": () =>
    MOMENTS.map((text) => new Date(text)).map((date) => [
      [
        "FullYear",
        "Month",
        "Date",
        "Day",
        "Hours",
        "Minutes",
        "Seconds",
        "Milliseconds",
        "TimezoneOffset",
        "UTCHours",
      ].map((field) => date[`get${field}`]()),
      [`${date}`, date.toDateString(), date.toTimeString()].map((text) => text.replace(/ \(.*/, "")),
    ]),
  "a date is made in local time, across a change of the clocks": () =>
    [
      [2020, 0],
      [2020, 2, 8, 1, 59],
      [2020, 2, 8, 2, 30],
      [2020, 2, 8, 3],
      [2020, 10, 1, 1, 30],
      [2020, 10, 1, 2],
      [2020, 12, 0],
      [2020, Number.NaN],
    ].map((fields) => new Date(...fields).getTime()),
  "text is local unless it names a zone or is a bare ISO date": () =>
    [
      "2020-07-01",
      "2020-07",
      "2020-07-01T12:00",
      "2020-07-01T12:00Z",
      "2020-07-01T12:00:00.5+02:00",
      "2020-07-01 12:00:00",
      "July 1, 2020",
      "2020/07/01",
      "Wed, 01 Jul 2020 12:00:00 GMT",
      "Jul 1 2020 12:00 PST",
      "Wed Jul 1 12:00:00 2020 -0700",
    ].map((text) => [Date.parse(text), new Date(text).getTime()]),
  "a date is changed in local time"() {
    const date = new Date(2020, 2, 7, 12);
    return [
      date.setDate(date.getDate() + 1),
      date.setHours(0, 0, 0, 0),
      date.setMonth(10, 2),
      date.setMinutes(-1),
      date.setFullYear(2021),
      new Date(Number.NaN).setFullYear(2020),
    ];
  },
  "Date is still a class like any other"() {
    class Later extends Date {}
    const date = new Later(5);
    return [
      date instanceof Later,
      date instanceof Date,
      new Date().constructor === Date,
      new Date(date).getTime(),
      new Date(String(new Date(1000))).getTime(),
      typeof Date(),
    ];
  },
  "a date is formatted in any zone": () =>
    outcomes([
      () =>
        ZONES.map((timeZone) =>
          ["short", "longOffset"].map((timeZoneName) =>
            new Date(MOMENTS[2])
              .toLocaleString("en-US", { timeZone, timeZoneName, hourCycle: "h23" })
              .replace(/GMT$/, "GMT+00:00"),
          ),
        ),
      () => new Intl.DateTimeFormat("en-US", { timeZone: "Mars/Olympus" }),
    ]),
};
