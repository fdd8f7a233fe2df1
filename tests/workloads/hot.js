// Spends most of its time on the line with the square root.
function hot(count) {
  let sum = 0;
  for (let i = 0; i < count; i++)
    sum += Math.sqrt(i) * i % 7;
  return sum;
}

function caller() {
  let total = 0;
  for (let i = 0; i < 60; i++) total += hot(200000);
  return total;
}

caller();
