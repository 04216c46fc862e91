//! Finds repetition in a list.

/// The least `p` for which `same(i, i + p)` holds throughout `0..len`, by Knuth, Morris and
/// Pratt's failure function. `len` is at least 1.
#[inline]
pub(super) fn shortest_period(len: usize, same: impl Fn(usize, usize) -> bool) -> usize {
    // `borders[i]` is the longest proper prefix of `0..=i` that is its suffix too.
    let mut borders = smallvec::SmallVec::<[usize; 16]>::from_elem(0, len);
    let borders = &mut borders[..];
    let mut border = 0;
    for i in 1..len {
        loop {
            if same(i, border) {
                border += 1;
                break;
            } else if border == 0 {
                break;
            }
            border = borders[border - 1];
        }
        borders[i] = border;
    }
    len - border
}
