//! Buffers for bulk data, which move from member to member.
//!
//! A receiver keeps the cell that it has just read, since that one is in its cache and cheap to
//! write, and repays the sender with its coldest. So everyone always owns the same number, and
//! memory follows the number of members, not of pairs.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Release};

use bytemuck::{Pod, Zeroable};

use crate::homes::Homes;
use crate::region::Region;
use crate::space::SLACK;

/// A cell on its way to a receiver.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Loan {
    cell: u32,
    len: u32,
    /// Which of the sender's receipt words takes the repayment.
    receipt: u8,
    /// How far into the cell the message starts.
    shift: u8,
    /// Tells this loan's repayment from the one before.
    serial: u16,
}

/// A cell that this member owns.
#[derive(Clone, Copy)]
pub struct Cell {
    index: u32,
    /// How many of its bytes this member was the last to touch.
    warm_len: usize,
}

impl Cell {
    pub fn is_warm(&self) -> bool {
        self.warm_len > 0
    }
}

/// Where receipts and cells lie in each member's home.
#[derive(Clone, Copy)]
pub struct Shape {
    pub receipts: usize,
    pub start: usize,
    /// A power of two, at most 64.
    pub per_member: usize,
    pub cell: usize,
}

impl Shape {
    /// The member in whose home a cell lies, and its offset there.
    #[inline]
    pub fn place(&self, cell: u32) -> (usize, usize) {
        let (home, index) = (
            cell as usize >> self.per_member.trailing_zeros(),
            cell as usize & (self.per_member - 1),
        );
        (home, self.start + index * self.cell)
    }
}

#[derive(Clone, Copy, Default)]
struct Debt {
    debtor: usize,
    serial: u16,
    cell: u32,
}

pub struct Pool {
    pub homes: Homes,
    shape: Shape,
    member: usize,
    /// From coldest to warmest.
    owned: VecDeque<Cell>,
    debts: Vec<Debt>,
    /// A bit for each debt that is outstanding.
    open: u64,
}

impl Pool {
    pub fn new(homes: Homes, shape: Shape, member: usize) -> Self {
        let own = member * shape.per_member..(member + 1) * shape.per_member;
        let owned = own.map(|index| Cell { index: index as u32, warm_len: shape.cell }).collect();
        let debts = vec![Debt::default(); shape.per_member];
        Self { homes, shape, member, owned, debts, open: 0 }
    }

    #[inline]
    fn home(&mut self, member: usize) -> &Region {
        self.homes.get(member).unwrap_or_else(|cause| panic!("cannot map shared memory: {cause}"))
    }

    /// The cells that this member owns now.
    pub fn owned(&mut self) -> impl Iterator<Item = u32> {
        self.collect_repayments();
        self.owned.iter().map(|cell| cell.index)
    }

    fn open_receipts(&self) -> impl Iterator<Item = usize> + use<> {
        crate::roster::set_bits(self.open)
    }

    fn collect_repayments(&mut self) {
        for receipt in self.open_receipts() {
            let offset = self.shape.receipts + 8 * receipt;
            let word = self.home(self.member).word(offset).load(Acquire);
            if (word >> 32) as u16 == self.debts[receipt].serial {
                self.open &= !(1 << receipt);
                self.owned.push_front(Cell { index: word as u32, warm_len: 0 });
            }
        }
    }

    /// Takes back the cells of a debtor that has died. It passed none on without repaying it first.
    pub fn write_off(&mut self, debtor: usize) {
        self.collect_repayments();
        for receipt in self.open_receipts().filter(|&receipt| self.debts[receipt].debtor == debtor)
        {
            self.open &= !(1 << receipt);
            self.owned.push_front(Cell { index: self.debts[receipt].cell, warm_len: 0 });
        }
    }

    /// Whether there is a cell to lend.
    #[inline]
    pub fn has_cell(&mut self) -> bool {
        if self.owned.is_empty() {
            self.collect_repayments();
        }
        !self.owned.is_empty()
    }

    /// Whether the cell that would be lent next is in this member's cache.
    #[inline]
    pub fn has_warm_cell(&self) -> bool {
        self.owned.back().is_some_and(|cell| cell.is_warm())
    }

    pub fn is_owed_by(&self, member: usize) -> bool {
        self.open_receipts().any(|receipt| self.debts[receipt].debtor == member)
    }

    /// Fills the cell that is warmest for `len` bytes, for `debtor`. Ask [`has_cell`](Self::has_cell) first.
    #[inline]
    pub fn lend(
        &mut self,
        debtor: usize,
        len: usize,
        fill: impl FnOnce(Cell, &mut [u8], &mut u8),
    ) -> Loan {
        assert!(len + SLACK <= self.shape.cell);
        let mut shift = 0;
        // Pieces differ in length, and a cell that was read for less would be partly cold.
        let misfit =
            |&(_, cell): &(usize, &Cell)| (len.saturating_sub(cell.warm_len), cell.warm_len);
        let best = self.owned.iter().enumerate().rev().min_by_key(misfit).map(|(place, _)| place);
        let cell = best.and_then(|place| self.owned.remove(place)).expect("a cell is owned");
        let (home, offset) = self.shape.place(cell.index);
        // SAFETY: only its owner touches a cell.
        fill(cell, unsafe { self.home(home).bytes_mut(offset, len + SLACK) }, &mut shift);
        let receipt = self.open.trailing_ones() as usize;
        self.open |= 1 << receipt;
        let debt = &mut self.debts[receipt];
        *debt = Debt { debtor, serial: debt.serial.wrapping_add(1), cell: cell.index };
        Loan {
            cell: cell.index,
            len: len as u32,
            receipt: receipt as u8,
            shift,
            serial: debt.serial,
        }
    }

    /// # Safety
    /// The loan was sent to this member, and has not been repaid.
    #[inline(never)]
    pub unsafe fn read(&mut self, lender: usize, loan: Loan) -> &[u8] {
        let receipt = self.shape.receipts + 8 * usize::from(loan.receipt);
        self.home(lender).claim_lines(receipt, 8);
        let (home, offset) = self.shape.place(loan.cell);
        // SAFETY: the lender gave the cell up when it sent the loan.
        unsafe { self.home(home).bytes(offset + usize::from(loan.shift), loan.len as usize) }
    }

    #[inline(never)]
    pub fn repay(&mut self, lender: usize, loan: Loan) {
        if self.owned.front().is_none_or(|coldest| coldest.is_warm()) {
            self.collect_repayments();
        }
        self.owned.push_back(Cell { index: loan.cell, warm_len: loan.len as usize });
        let coldest = self.owned.pop_front().expect("a cell was just added");
        let word = u64::from(loan.serial) << 32 | u64::from(coldest.index);
        let offset = self.shape.receipts + 8 * usize::from(loan.receipt);
        self.home(lender).word(offset).store(word, Release);
    }
}
