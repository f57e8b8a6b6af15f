// Marketing edits this file: ten or more of a product are a tenth cheaper.
function total(cents, quantity) {
    return Math.round(cents * quantity * (quantity >= 10 ? 0.9 : 1));
}
