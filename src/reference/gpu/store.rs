//! Arrays on the card. Each is counted and held against the adapter's limits before it is taken.

use std::cell::Cell;
use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;
use wgpu::{BufferUsages, MapMode};

use crate::config::schema::Precision;
use crate::device::{Card, failure};
use crate::error::{Error, Result};
use crate::reference::grid::BLOCK;

/// Bytes that cross to or from the card at a time. Memory that both can reach is slow to get, so it is used again.
const PARCEL: usize = 1 << 24;

#[derive(Clone)]
pub struct Array {
    pub buffer: wgpu::Buffer,
    /// Its type in WGSL.
    pub element: &'static str,
}

pub struct Store<'a> {
    pub card: &'a Card,
    pub precision: Precision,
    /// Bytes so far.
    taken: Cell<usize>,
    outgoing: wgpu::Buffer,
    incoming: wgpu::Buffer,
}

impl<'a> Store<'a> {
    pub fn new(card: &'a Card, precision: Precision) -> Result<Self> {
        Ok(Self {
            card,
            precision,
            taken: Cell::new(0),
            outgoing: buffer(card, PARCEL, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?,
            incoming: buffer(card, PARCEL, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        })
    }

    /// Of a real number, in bytes.
    fn width(&self) -> usize {
        if self.precision == Precision::F32 { 4 } else { 8 }
    }

    fn most_bytes(&self) -> usize {
        self.card.largest_buffer().min(u32::MAX as usize)
    }

    /// The most items of which one array holds so many `numbers` each.
    pub fn most_items(&self, numbers: usize) -> usize {
        (self.most_bytes() / (numbers * self.width())).max(1)
    }

    fn take(&self, bytes: usize, element: &'static str) -> Result<Array> {
        let megabytes = |bytes: usize| bytes.div_ceil(1_000_000);
        if bytes > self.most_bytes() {
            let most = megabytes(self.most_bytes());
            return Err(Error::GpuMemory(format!(
                "the grid needs an array of {} MB, and the most is {most} MB",
                megabytes(bytes)
            )));
        }
        self.taken.set(self.taken.get() + bytes);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        match buffer(self.card, bytes.max(self.width()), usage) {
            Err(Error::GpuMemory(cause)) => {
                Err(Error::GpuMemory(format!("the grid needs {} MB or more: {cause}", megabytes(self.taken.get()))))
            }
            taken => Ok(Array { buffer: taken?, element }),
        }
    }

    pub fn zeros(&self, count: usize) -> Result<Array> {
        self.take(count * self.width(), "real")
    }

    pub fn reals(&self, count: usize, value: impl Fn(usize) -> f64 + Sync) -> Result<Array> {
        let array = self.zeros(count)?;
        self.fill(&array, count, value).map(|()| array)
    }

    /// So many `rows` of `count` values, one row after the other.
    pub fn table(&self, rows: usize, count: usize, value: impl Fn(usize, usize) -> f64 + Sync) -> Result<Array> {
        self.reals(rows * count, |index| value(index / count, index % count))
    }

    pub fn indices(&self, count: usize, index: impl Fn(usize) -> usize + Sync) -> Result<Array> {
        let array = self.take(count * size_of::<u32>(), "u32")?;
        self.send(&array, count, |place| index(place) as u32).map(|()| array)
    }

    /// Sets the first `count` numbers of an array.
    pub fn fill(&self, array: &Array, count: usize, value: impl Fn(usize) -> f64 + Sync) -> Result<()> {
        match self.precision {
            Precision::F32 => self.send(array, count, |index| value(index) as f32),
            Precision::F64 => self.send(array, count, value),
        }
    }

    /// Likewise for a few, just before the next submission and without a wait.
    pub fn post(&self, array: &Array, values: &[f64]) -> Result<()> {
        let write = |bytes: &[u8]| self.card.queue.write_buffer(&array.buffer, 0, bytes);
        self.card.checked(|| match self.precision {
            Precision::F32 => write(bytemuck::cast_slice(&values.iter().map(|&x| x as f32).collect::<Vec<_>>())),
            Precision::F64 => write(bytemuck::cast_slice(values)),
        })
    }

    fn send<T: Pod + Send>(&self, array: &Array, count: usize, value: impl Fn(usize) -> T + Sync) -> Result<()> {
        let mut parcel = Vec::new();
        for part in parts(count, PARCEL / size_of::<T>()) {
            part.clone().into_par_iter().with_min_len(BLOCK).map(&value).collect_into_vec(&mut parcel);
            let bytes: &[u8] = bytemuck::cast_slice(&parcel);
            let length = bytes.len() as u64;
            self.map(&self.outgoing, MapMode::Write)?;
            self.outgoing.get_mapped_range_mut(..length).map_err(failure)?.copy_from_slice(bytes);
            self.card.submit(|encoder| {
                self.outgoing.unmap();
                let start = (part.start * size_of::<T>()) as u64;
                encoder.copy_buffer_to_buffer(&self.outgoing, 0, &array.buffer, start, length);
            })?;
        }
        Ok(())
    }

    /// These numbers of an array, once all that was submitted is done.
    pub fn read(&self, array: &Array, numbers: Range<usize>) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(numbers.len());
        for part in parts(numbers.len(), PARCEL / self.width()) {
            let [start, length] = [numbers.start + part.start, part.len()].map(|count| (count * self.width()) as u64);
            self.card
                .submit(|encoder| encoder.copy_buffer_to_buffer(&array.buffer, start, &self.incoming, 0, length))?;
            self.map(&self.incoming, MapMode::Read)?;
            let bytes = self.incoming.get_mapped_range(..length).map_err(failure)?;
            match self.precision {
                Precision::F32 => values.extend(bytes.as_chunks().0.iter().map(|x| f64::from(f32::from_ne_bytes(*x)))),
                Precision::F64 => values.extend(bytes.as_chunks().0.iter().map(|x| f64::from_ne_bytes(*x))),
            }
            drop(bytes);
            self.card.checked(|| self.incoming.unmap())?;
        }
        Ok(values)
    }

    /// A failure also shows when the mapped range is asked for.
    fn map(&self, buffer: &wgpu::Buffer, mode: MapMode) -> Result<()> {
        self.card.checked(|| buffer.map_async(mode, .., drop))?;
        self.card.wait(None)
    }
}

pub fn buffer(card: &Card, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
    card.checked(|| card.buffer(bytes, usage))
}

/// 0..`count`, in ranges of this `length` at most.
pub fn parts(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(length).map(move |start| start..count.min(start + length))
}
