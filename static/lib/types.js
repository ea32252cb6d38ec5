// @ts-check
// The records of the REST API, as far as the pages use them.

/**
 * @typedef {"pass" | "empty" | "misclassified" | "poor"} Verdict
 * @typedef {{verdict: Verdict | null, reasons: string[], note: string}} Judgement
 * @typedef {{code: string, reason: string, point_mm: number[] | null}} Hint
 */

/**
 * @typedef {object} MaskRow
 * @property {string} case
 * @property {string} method
 * @property {"method" | "consensus" | "expert" | "repair" | "correction"} kind
 * @property {string} label
 * @property {string} colour
 * @property {string} tag
 * @property {string} status
 * @property {boolean} has_file
 * @property {string | null} problem
 * @property {string | null} version
 * @property {string | null} alignment
 * @property {Verdict | null} suggestion
 * @property {Verdict | null} shortcut
 * @property {string[]} hints
 * @property {Hint[]} hint_details
 * @property {Verdict | "disputed" | null} verdict
 * @property {string[]} reasons
 * @property {string | null} note
 * @property {boolean} decided
 * @property {boolean} stale
 * @property {Judgement | null} own
 * @property {Judgement | null} decision
 * @property {(Judgement & {reviewer: string})[]} opinions
 * @property {number} revision
 * @property {number} decision_revision
 * @property {number | null} dice
 * @property {number | null} hd95_mm
 * @property {number | null} lesions
 * @property {number | null} volume_mm3
 * @property {number | null} expert_volume_mm3
 */

/**
 * @typedef {object} CaseView
 * @property {string} case
 * @property {string} state
 * @property {string | null} excluded
 * @property {string} exclusion_note
 * @property {boolean} prepared
 * @property {string | null} picture
 * @property {boolean} has_scan
 * @property {string[]} scans
 * @property {boolean} has_expert
 * @property {string | null} no_opinion
 * @property {"placed" | "waiting" | "poor" | "rejected" | "impossible"} placement
 * @property {{kind: string, score: number | null, problem: string | null} | null} fit
 * @property {string | null} final
 * @property {boolean} resolved
 * @property {boolean} later
 * @property {boolean} draft
 * @property {string[]} notes
 * @property {Record<string, string>} facts
 * @property {{exclusion: number, later: number, registration: number, correction: number, final: number}} revisions
 * @property {MaskRow[]} masks
 */

/**
 * @typedef {object} KeyBinding
 * @property {string[]} keys
 * @property {string} words For the sheet of keys.
 * @property {(key: string) => unknown} run
 * @property {() => boolean} [when]
 * @property {() => unknown} [release]
 * @property {boolean} [repeats] While the key is held.
 * @property {string[]} [shown] On the sheet, in place of all its keys.
 */

export {};

/**
 * The part of a case's grid that the viewer shows.
 * @typedef {object} Space
 * @property {number[]} start
 * @property {number[]} shape
 * @property {number[]} spacing
 * @property {number[][]} to_world
 * @property {number[][]} to_voxel
 * @property {boolean} oriented
 * @property {boolean} can_mirror
 * @property {number[]} focus
 * @property {number} reach_mm
 * @property {string[]} masks
 * @property {string[]} with_probabilities
 * @property {number} slab The number of slices that come together.
 */

/**
 * @typedef {{voxels: import("../viewer/voxels.js").Voxels, colour: string, fill?: number, line?: number}} Layer
 * @typedef {{path: number[][], radiusMM?: number, colour: string, isCursor?: boolean}} Stroke Without a radius, a lasso.
 * @typedef {{kind: "pick" | "ball" | "lasso", radiusMM?: number, colour?: string}} Tool
 */

/**
 * What the viewer's planes share.
 * @typedef {object} ViewerState
 * @property {Space} space
 * @property {import("../viewer/slabs.js").Slabs} slabs
 * @property {number[]} voxel Under the cross.
 * @property {number[]} centre Of each plane.
 * @property {number} zoom
 * @property {{width: number, level: number}} window As shares of the greys.
 * @property {Tool} tool
 * @property {number[] | null} cursor
 * @property {Stroke | null} drawn
 * @property {() => Layer[]} layers
 * @property {() => Stroke[]} strokes
 */
